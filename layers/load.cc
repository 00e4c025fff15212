#include "sparse_matmul/internal/load.h"

#include <cmath>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "layers/files/gzip_file.h"
#include "layers/files/little_endian.h"
#include "layers/files/raw_layer.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "numerics/kernels/kernel_table.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

std::string Join(const std::string& folder, const std::string& name) {
  return folder.empty() ? name : absl::StrCat(folder, "/", name);
}

// Rounds the kept float weights to `format`. Fixed point saturates, as its
// constructors do, but an infinite weight would only ever give NaN.
absl::Status Narrow(const std::string& file, NumberFormat format,
                    RawLayer& layer) {
  const size_t size = SizeOf(format.type);
  std::vector<uint8_t> narrowed(layer.mask.size() * size);
  for (size_t cell = 0; cell < layer.mask.size(); ++cell) {
    if (layer.mask[cell] == 0) continue;
    const auto weight = LoadLittleEndian<float>(layer.weights.data(), cell);
    float rounded = 0;
    FromFloats(&weight, 1, format, &narrowed[cell * size]);
    ToFloats(format, &narrowed[cell * size], 1, &rounded);
    if (!std::isfinite(rounded)) {
      return absl::OutOfRangeError(absl::StrCat(
          file, ": ", weight, " at row ", cell / layer.cols, ", column ",
          cell % layer.cols, " is too large for ", NameOf(format.type)));
    }
  }
  layer.weights = std::move(narrowed);
  layer.type = format.type;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<LinearEngine> LoadEngine(const std::string& folder,
                                        const std::string& prefix, bool zipped,
                                        const LayerFormats& formats) {
  SM_RETURN_IF_ERROR(ActiveKernels().status());
  const std::string path = Join(folder, prefix);
  SM_ASSIGN_OR_RETURN(RawLayer raw, ReadRawLayer(path, zipped, formats.disk));
  if (raw.type != formats.weight.type) {
    const std::string file = path + (zipped ? "weights.raw.gz" : "weights.raw");
    SM_RETURN_IF_ERROR(Narrow(file, formats.weight, raw));
  }
  std::vector<uint32_t> bias(raw.bias.size());
  FromFloats(raw.bias.data(), bias.size(), formats.sum, bias.data());
  return LinearEngine(
      {ToBlockCsr({raw.type, raw.rows, raw.cols, raw.weights.data(), raw.mask},
                  DetectBlockShape(raw.rows, raw.cols, raw.mask)),
       formats.input, formats.sum, std::move(bias)});
}

absl::StatusOr<std::vector<uint8_t>> ReadElements(const std::string& folder,
                                                  const std::string& name,
                                                  size_t element_size) {
  const std::string path = Join(folder, name);
  constexpr size_t kMaxBytes = kMaxDenseWeights * sizeof(float);
  SM_ASSIGN_OR_RETURN(std::vector<uint8_t> bytes,
                      absl::EndsWith(name, ".gz")
                          ? ReadGzipFile(path, kMaxBytes)
                          : ReadFile(path, kMaxBytes));
  if (bytes.size() % element_size != 0) {
    return absl::DataLossError(absl::StrCat(path, ": its ", bytes.size(),
                                            " bytes are not a whole number of ",
                                            element_size, "-byte values"));
  }
  return bytes;
}

}  // namespace sparse_matmul::internal
