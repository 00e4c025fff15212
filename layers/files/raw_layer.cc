#include "layers/files/raw_layer.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "layers/files/gzip_file.h"
#include "layers/files/little_endian.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/files.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<std::string> Find(const std::string& prefix, const char* part) {
  const std::string plain = absl::StrCat(prefix, part, ".raw");
  for (const std::string& path : {plain, plain + ".gz"}) {
    std::error_code counts_as_missing;
    if (std::filesystem::exists(NativePath(path), counts_as_missing))
      return path;
  }
  return absl::NotFoundError(
      absl::StrCat("found neither ", plain, " nor ", plain, ".gz"));
}

bool IsZipped(const std::string& path) { return absl::EndsWith(path, ".gz"); }

// The bytes of between one and `max_count` elements.
absl::StatusOr<std::vector<uint8_t>> ReadArray(const std::string& path,
                                               ElementType type,
                                               size_t max_count) {
  const auto read = IsZipped(path) ? ReadGzipFile : ReadFile;
  SM_ASSIGN_OR_RETURN(std::vector<uint8_t> bytes,
                      read(path, max_count * SizeOf(type)));
  if (bytes.empty()) return Invalid(path, ": the file is empty");
  if (bytes.size() % SizeOf(type) != 0) {
    return Invalid(path, ": truncated: ", bytes.size(),
                   " bytes are not a whole number of ", NameOf(type),
                   " values");
  }
  return bytes;
}

absl::Status ReadBias(const std::string& path, RawLayer& layer) {
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> bytes,
                      ReadArray(path, ElementType::kFloat32, kMaxDimension));
  layer.rows = static_cast<int>(bytes.size() / sizeof(float));
  layer.bias.resize(layer.rows);
  for (int row = 0; row < layer.rows; ++row) {
    layer.bias[row] = LoadLittleEndian<float>(bytes.data(), row);
    if (!std::isfinite(layer.bias[row])) {
      return Invalid(path, ": the bias of row ", row, " is ",
                     NonFiniteName(layer.bias[row]));
    }
  }
  return absl::OkStatus();
}

size_t MostWeights(const RawLayer& layer) {
  return std::min(kMaxDenseWeights, int64_t{layer.rows} * kMaxDimension);
}

// Refuses a mask that is too large before the weights fill the memory.
absl::Status CheckMaskSize(const std::string& path) {
  constexpr size_t kMaxBytes = kMaxDenseWeights * sizeof(float);
  if (IsZipped(path)) return CheckInflatedSize(path, kMaxBytes);
  if (FileSize(path).value_or(0) <= kMaxBytes) return absl::OkStatus();
  return TooLarge(path, kMaxBytes);
}

absl::Status ReadWeights(const std::string& path, RawLayer& layer) {
  SM_ASSIGN_OR_RETURN(layer.weights,
                      ReadArray(path, layer.type, MostWeights(layer)));
  const size_t count = layer.weights.size() / SizeOf(layer.type);
  if (count % layer.rows != 0) {
    return Invalid(path, ": ", count, " weights do not fill the ", layer.rows,
                   " rows that the bias has");
  }
  layer.cols = static_cast<int>(count / layer.rows);
  return absl::OkStatus();
}

absl::Status ReadMask(const std::string& path, RawLayer& layer) {
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> bytes,
                      ReadArray(path, ElementType::kFloat32, kMaxDenseWeights));
  const size_t count = static_cast<size_t>(layer.rows) * layer.cols;
  if (bytes.size() / sizeof(float) != count) {
    return Invalid(path, ": the mask has ", bytes.size() / sizeof(float),
                   " values, but there are ", count, " weights");
  }
  layer.mask.resize(count);
  for (size_t i = 0; i < count; ++i) {
    const auto value = LoadLittleEndian<float>(bytes.data(), i);
    if (!std::isfinite(value)) {
      return Invalid(path, ": the mask at row ", i / layer.cols, ", column ",
                     i % layer.cols, " is ", NonFiniteName(value));
    }
    layer.mask[i] = value != 0 ? 1 : 0;
  }
  return absl::OkStatus();
}

absl::Status CheckKeptWeights(const RawLayer& layer) {
  if (layer.type != ElementType::kFloat32) return absl::OkStatus();
  for (size_t i = 0; i < layer.mask.size(); ++i) {
    const auto value = LoadLittleEndian<float>(layer.weights.data(), i);
    if (layer.mask[i] != 0 && !std::isfinite(value)) {
      return Invalid("the weight at row ", i / layer.cols, ", column ",
                     i % layer.cols, " is ", NonFiniteName(value));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<RawLayerFiles> FindRawLayerFiles(const std::string& prefix) {
  RawLayerFiles files;
  SM_ASSIGN_OR_RETURN(files.weights, Find(prefix, "weights"));
  SM_ASSIGN_OR_RETURN(files.mask, Find(prefix, "mask"));
  SM_ASSIGN_OR_RETURN(files.bias, Find(prefix, "bias"));
  return files;
}

absl::StatusOr<RawLayer> ReadRawLayerFiles(const RawLayerFiles& files,
                                           ElementType disk_type) {
  if (disk_type != ElementType::kFloat32 &&
      disk_type != ElementType::kFixed16) {
    return Invalid(files.weights,
                   ": weight files hold float32 or fixed16, not ",
                   NameOf(disk_type));
  }
  RawLayer layer;
  layer.type = disk_type;
  SM_RETURN_IF_ERROR(ReadBias(files.bias, layer));
  SM_RETURN_IF_ERROR(CheckMaskSize(files.mask));
  SM_RETURN_IF_ERROR(ReadWeights(files.weights, layer));
  SM_RETURN_IF_ERROR(ReadMask(files.mask, layer));
  SM_RETURN_IF_ERROR(InContext(files.weights, CheckKeptWeights(layer)));
  return layer;
}

absl::StatusOr<RawLayer> ReadRawLayer(const std::string& prefix, bool zipped,
                                      ElementType disk_type) {
  const auto path = [&](const char* name) {
    return absl::StrCat(prefix, name, zipped ? ".raw.gz" : ".raw");
  };
  const bool is_fixed = disk_type == ElementType::kFixed16;
  return ReadRawLayerFiles({path(is_fixed ? "fixed16_weights" : "weights"),
                            path("mask"), path("bias")},
                           disk_type);
}

std::vector<float> KeptWeights(const RawLayer& layer) {
  std::vector<float> weights(layer.mask.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    if (layer.mask[i] != 0)
      weights[i] = LoadLittleEndian<float>(layer.weights.data(), i);
  }
  return weights;
}

}  // namespace sparse_matmul::internal
