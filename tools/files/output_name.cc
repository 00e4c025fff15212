#include "tools/files/output_name.h"

#include <cstddef>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "numerics/platform/errors.h"

namespace sparse_matmul::internal {
namespace {

constexpr absl::string_view kWellKnown[] = {
    ".bz2",         ".c",    ".cc",  ".ckpt", ".cpp",    ".csv",  ".cxx",
    ".flac",        ".gguf", ".gz",  ".h",    ".h5",     ".hdf5", ".hpp",
    ".htm",         ".html", ".jpg", ".json", ".keras",  ".mat",  ".md",
    ".mp3",         ".nam",  ".npy", ".npz",  ".ogg",    ".onnx", ".ort",
    ".pb",          ".pdf",  ".pkl", ".png",  ".pt",     ".pth",  ".py",
    ".safetensors", ".smm",  ".svg", ".tar",  ".tflite", ".tsv",  ".txt",
    ".wav",         ".xml",  ".xz",  ".yaml", ".zip",    ".zst"};

}  // namespace

std::string ExtensionOf(const std::string& path) {
  const size_t dot = path.find_last_of("./");
  if (dot == std::string::npos || path[dot] == '/') return "";
  return absl::AsciiStrToLower(path.substr(dot));
}

absl::Status CheckNotAnotherFormat(const std::string& path,
                                   absl::string_view what,
                                   absl::Span<const absl::string_view> own) {
  const std::string extension = ExtensionOf(path);
  if (absl::c_linear_search(own, extension) ||
      !absl::c_linear_search(kWellKnown, extension)) {
    return absl::OkStatus();
  }
  return Invalid(path, ": it would hold ", what, ", which is not what ",
                 extension, " stands for. End its name with ", own.front());
}

}  // namespace sparse_matmul::internal
