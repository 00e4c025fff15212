#include "tools/import/file_format.h"

#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/amps/import_amp.h"
#include "tools/import/arrays/npz.h"
#include "tools/import/front/shell_quote.h"
#include "tools/import/matrices/matrix_market.h"
#include "tools/import/tflite/import_tflite.h"

namespace sparse_matmul::internal {
namespace {

// `program` reads the file that its first argument names, and writes its
// second.
absl::Status Resave(absl::string_view advice, absl::string_view program,
                    const std::string& path, absl::string_view extension) {
  return Invalid(advice, ":\n  python -c ", ShellQuote(program), " ",
                 ShellQuote(path), " ",
                 ShellQuote(absl::StrCat(path, extension)));
}

// `load` sets `d` to a dict of tensors. They are cloned because those of a
// recurrent layer may share storage, which safetensors refuses.
std::string SaveTensors(absl::string_view load) {
  return absl::StrCat(
      "import sys, torch, safetensors.torch as st; ", load,
      "st.save_file({k: v.detach().clone().contiguous() for k, v in "
      "d.items()}, sys.argv[2])");
}

// A training checkpoint may keep a part of the model, such as a normaliser,
// beside its state dict, so no tensor is left out.
absl::Status ResavePickle(const std::string& path) {
  return Resave(
      "it is a pickle, such as PyTorch saves, which only Python can read. Save "
      "its tensors, and convert those with --layers written from the model's "
      "source",
      SaveTensors(
          R"(d = torch.load(sys.argv[1], "cpu", weights_only=True); )"
          R"(k = next((k for k in ("state_dict", "model_state_dict", "model") )"
          R"(if isinstance(d.get(k), dict)), None); )"
          R"(f = lambda v, p: [i for k in v for i in f(v[k], f"{p}{k}.")] )"
          R"(if isinstance(v, dict) else [(p[:-1], v)] * torch.is_tensor(v); )"
          R"(m = f(d.pop(k, {}), ""); d = dict(f(d, "") + m); )"),
      path, ".safetensors");
}

absl::Status ResaveTorchScript(const std::string& path) {
  return Resave(
      "it is TorchScript, which only PyTorch can read. This saves its tensors, "
      "and prints the layers, activations and code that they lack. If those "
      "form one chain, convert the tensors with --layers to match",
      SaveTensors(
          R"(m = torch.jit.load(sys.argv[1], "cpu"); d = m.state_dict(); )"
          R"([print(n or "model", s.original_name, )"
          R"(s.code if s._c._has_method("forward") else "") )"
          R"(for n, s in m.named_modules()]; )"),
      path, ".safetensors");
}

// Its weights alone would lose the activations, even those inside an LSTM.
// Keras exports only a model that it has run, and drops a stateful layer's
// state.
absl::Status ResaveKeras(const std::string& path) {
  return Resave(
      "it is an HDF5 or .keras file, which is not read. Export the model to "
      "ONNX, which keeps its layers and activations, and convert that",
      "import sys, keras, numpy; "
      "m = keras.models.load_model(sys.argv[1], compile=False); "
      R"(any(getattr(l, "stateful", 0) for l in m._flatten_layers()) and )"
      R"(sys.exit("The export would lose the state of a stateful layer. )"
      R"(Rebuild the model with its states as inputs and outputs"); )"
      "m(keras.tree.map_structure(lambda i: numpy.zeros([n or 64 for n in "
      "i.shape], i.dtype), m.inputs[0] if len(m.inputs) == 1 else m.input)); "
      R"(m.export(sys.argv[2], format="onnx"))",
      path, ".onnx");
}

absl::StatusOr<FileFormat> DetectZip(const std::string& path,
                                     absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListZip(file));
  const auto holds = [&](absl::string_view suffix) {
    return absl::c_any_of(names, [&](const std::string& name) {
      return absl::EndsWith(name, suffix);
    });
  };
  if (holds("data.pkl"))
    return holds("constants.pkl") ? ResaveTorchScript(path)
                                  : ResavePickle(path);
  if (holds(".weights.h5")) return ResaveKeras(path);
  return FileFormat::kNpz;
}

// The format has no magic number: it starts with a length of eight bytes, whose
// top half is zero, and then a JSON object.
bool LooksLikeSafetensors(absl::string_view text) {
  return text.size() > 8 &&
         text.substr(4, 5) == absl::string_view("\0\0\0\0{", 5);
}

}  // namespace

absl::StatusOr<FileFormat> DetectFormat(const std::string& path,
                                        absl::Span<const uint8_t> file) {
  const absl::string_view text(reinterpret_cast<const char*>(file.data()),
                               file.size());
  if (text.empty()) return Invalid("it is empty");
  // First, because its length can begin like any of the others.
  if (LooksLikeSafetensors(text)) return FileFormat::kSafetensors;
  if (LooksLikeTflite(file)) return FileFormat::kTflite;
  if (absl::StartsWith(text, "\x93NUMPY")) return FileFormat::kNpy;
  if (LooksLikeMatrixMarket(text)) return FileFormat::kMatrixMarket;
  if (LooksLikeAmp(file)) return FileFormat::kAmp;
  if (absl::StartsWith(text, "PK")) return DetectZip(path, file);
  if (absl::StartsWith(text, "\x89HDF")) return ResaveKeras(path);
  if (absl::StartsWith(text, "version https://git-lfs")) {
    return Invalid(
        "it is a Git LFS pointer. Fetch the weights with git lfs pull");
  }
  if (file.size() > 1 && file[0] == 0x80 && file[1] >= 2 && file[1] <= 5) {
    return ResavePickle(path);  // By its protocol number.
  }
  if (absl::EndsWith(path, ".npy")) return FileFormat::kNpy;
  if (absl::EndsWith(path, ".mtx")) return FileFormat::kMatrixMarket;
  if (absl::EndsWith(path, ".npz")) return FileFormat::kNpz;
  if (absl::EndsWith(path, ".safetensors")) return FileFormat::kSafetensors;
  // Exporters write the field ir_version first, and this is its tag.
  if (absl::EndsWith(path, ".onnx") || file[0] == 0x08)
    return FileFormat::kOnnx;
  return Invalid(
      "not a .onnx, .nam, .json, .safetensors, .npz, .npy or .mtx file");
}

}  // namespace sparse_matmul::internal
