#include "tools/import/file_format.h"

#include <string>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/amps/import_amp.h"
#include "tools/import/arrays/zip.h"
#include "tools/import/matrices/matrix_market.h"
#include "tools/import/tflite/import_tflite.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<FileFormat> DetectZip(absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(const ZipReader archive, ZipReader::Open(file));
  if (archive.Has("model.weights.h5")) return FileFormat::kKeras;
  if (archive.Has("policy.pth"))
    return Invalid(
        "it is from Stable-Baselines3. Unzip it, and convert policy.pth");
  for (const std::string& name : archive.names()) {
    if (absl::EndsWith(name, "/data.pkl")) return FileFormat::kPyTorch;
    if (absl::EndsWith(name, "archive_format"))
      return Invalid(
          "it is from torch.export, which is not read. Export the module to "
          "ONNX");
  }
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
  if (LooksLikeAmp(file)) return FileFormat::kJson;
  if (absl::StartsWith(text, "PK")) return DetectZip(file);
  if (absl::StartsWith(text, "\x89HDF")) return FileFormat::kKeras;
  if (absl::StartsWith(text, "version https://git-lfs")) {
    return Invalid(
        "it is a Git LFS pointer. Fetch the weights with git lfs pull");
  }
  if (file.size() > 1 && file[0] == 0x80 && file[1] >= 2 && file[1] <= 5) {
    return FileFormat::kPyTorch;  // By its protocol number.
  }
  if (absl::EndsWith(path, ".tflite")) return FileFormat::kTflite;
  if (absl::EndsWith(path, ".npy")) return FileFormat::kNpy;
  if (absl::EndsWith(path, ".mtx")) return FileFormat::kMatrixMarket;
  if (absl::EndsWith(path, ".npz")) return FileFormat::kNpz;
  if (absl::EndsWith(path, ".safetensors")) return FileFormat::kSafetensors;
  // Exporters write the field ir_version first, and this is its tag.
  if (absl::EndsWith(path, ".onnx") || file[0] == 0x08)
    return FileFormat::kOnnx;
  return Invalid(
      "not a .onnx, .tflite, .keras, .h5, .pt, .nam, .json, .safetensors, "
      ".npz, .npy or .mtx file");
}

}  // namespace sparse_matmul::internal
