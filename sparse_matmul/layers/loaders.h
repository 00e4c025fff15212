// Loads layers and arrays in Lyra's format. docs/layers.md describes it.
//
// An error names the file and the cause, and leaves the destination as it was.

#ifndef SPARSE_MATMUL_LAYERS_LOADERS_H_
#define SPARSE_MATMUL_LAYERS_LOADERS_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "sparse_matmul/internal/load.h"
#include "sparse_matmul/internal/number_format.h"
#include "sparse_matmul/layers/sparse_linear_layer.h"

namespace csrblocksparse {

// Reads PREFIXweights.raw, PREFIXmask.raw and PREFIXbias.raw in the folder
// `path`, each with ".gz" added if `zipped`, and rounds the weights to
// `Weight`. If `Disk` is `fixed16_type`, it reads the integers of
// PREFIXfixed16_weights.raw instead, and `Weight` supplies their exponent.
template <typename Weight, typename Rhs, typename Disk = float>
absl::Status LoadSparseLayer(const std::string& prefix, bool zipped,
                             SparseLinearLayer<Weight, Rhs>* layer,
                             const std::string& path = "") {
  namespace internal = sparse_matmul::internal;
  constexpr bool kFixedOnDisk = IsFixed16Type<Disk>::value;
  static_assert(
      kFixedOnDisk ? IsFixed16Type<Weight>::value : std::is_same_v<Disk, float>,
      "Files hold float, or fixed16 for a fixed16 layer");
  auto engine = internal::LoadEngine(
      path, prefix, zipped,
      {kFixedOnDisk ? internal::ElementType::kFixed16
                    : internal::ElementType::kFloat32,
       internal::FormatOf<Weight>(), internal::FormatOf<Rhs>(),
       internal::FormatOf<typename TypeOfProduct<Weight, Rhs>::type>()});
  if (!engine.ok()) return engine.status();
  *layer = SparseLinearLayer<Weight, Rhs>(*std::move(engine));
  return absl::OkStatus();
}

// The same, with the arguments in another order. Logits need no padding here.
template <typename Weight, typename Rhs, typename Disk = float>
absl::Status LoadLogitLayer(const std::string& prefix, bool zipped,
                            const std::string& path,
                            SparseLinearLayer<Weight, Rhs>* layer) {
  return LoadSparseLayer<Weight, Rhs, Disk>(prefix, zipped, layer, path);
}

// Reads a bare array of `T` from the folder `path`, inflating it if `name` ends
// in ".gz".
template <typename T>
absl::Status ReadArrayFromFile(const std::string& name, std::vector<T>* array,
                               const std::string& path = "") {
  static_assert(std::is_trivially_copyable_v<T>);
  const auto bytes =
      sparse_matmul::internal::ReadElements(path, name, sizeof(T));
  if (!bytes.ok()) return bytes.status();
  array->resize(bytes->size() / sizeof(T));
  std::copy(bytes->begin(), bytes->end(),
            reinterpret_cast<uint8_t*>(array->data()));
  return absl::OkStatus();
}

}  // namespace csrblocksparse

#endif  // SPARSE_MATMUL_LAYERS_LOADERS_H_
