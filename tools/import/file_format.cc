#include "tools/import/file_format.h"

#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "platform/errors.h"
#include "platform/status_macros.h"
#include "tools/import/npz.h"
#include "tools/import/shell_quote.h"

namespace sparse_matmul::internal {
namespace {

// `program` reads the file that its first argument names, and writes its
// second.
absl::Status Resave(absl::string_view what, absl::string_view program,
                    const std::string& path, absl::string_view extension) {
  return Invalid(what, ". Save its weights, and convert those:\n  python -c ",
                 ShellQuote(program), " ", ShellQuote(path), " ",
                 ShellQuote(absl::StrCat(path, extension)));
}

// Tensors are cloned because those of a recurrent layer may share storage,
// which safetensors refuses.
absl::Status ResavePickle(const std::string& path, bool torchscript) {
  const std::string program = absl::StrCat(
      "import sys, torch, safetensors.torch as st; ",
      torchscript
          ? R"(d = torch.jit.load(sys.argv[1], "cpu").state_dict(); )"
          : R"(d = torch.load(sys.argv[1], "cpu", weights_only=True); )"
            R"(d = next((d[k] for k in ("state_dict", "model_state_dict", )"
            R"("model") if k in d), d); )",
      "st.save_file({k: v.detach().clone().contiguous() for k, v in "
      "d.items()}, "
      "sys.argv[2])");
  return Resave(
      "it is a pickle, such as PyTorch saves, which only Python can read",
      program, path, ".safetensors");
}

absl::Status ResaveKeras(const std::string& path) {
  return Resave(
      "it is an HDF5 or .keras file, which is not read",
      "import sys, keras, numpy; "
      "m = keras.models.load_model(sys.argv[1], compile=False); "
      R"(numpy.savez(sys.argv[2], **{getattr(w, "path", w.name): w.numpy() )"
      "for w in m.weights})",
      path, ".npz");
}

absl::StatusOr<FileFormat> DetectZip(const std::string& path,
                                     absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListZip(file));
  const auto holds = [&](absl::string_view suffix) {
    return absl::c_any_of(names, [&](const std::string& name) {
      return absl::EndsWith(name, suffix);
    });
  };
  if (holds("data.pkl")) return ResavePickle(path, holds("constants.pkl"));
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
  if (absl::StartsWith(text, "\x93NUMPY")) return FileFormat::kNpy;
  if (absl::StartsWith(text, "PK")) return DetectZip(path, file);
  if (absl::StartsWith(text, "\x89HDF")) return ResaveKeras(path);
  if (absl::StartsWith(text, "version https://git-lfs")) {
    return Invalid(
        "it is a Git LFS pointer. Fetch the weights with git lfs pull");
  }
  if (file.size() > 1 && file[0] == 0x80 && file[1] >= 2 && file[1] <= 5) {
    return ResavePickle(path,
                        /*torchscript=*/false);  // By its protocol number.
  }
  if (absl::EndsWith(path, ".npy")) return FileFormat::kNpy;
  if (absl::EndsWith(path, ".npz")) return FileFormat::kNpz;
  if (absl::EndsWith(path, ".safetensors")) return FileFormat::kSafetensors;
  // Exporters write the field ir_version first, and this is its tag.
  if (absl::EndsWith(path, ".onnx") || file[0] == 0x08)
    return FileFormat::kOnnx;
  return Invalid("not a .onnx, .safetensors, .npz or .npy file");
}

}  // namespace sparse_matmul::internal
