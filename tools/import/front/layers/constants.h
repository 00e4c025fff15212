// Types, and what is only ever computed during import: the shape arithmetic
// that exporters leave around a model's layers.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_CONSTANTS_H_
#define TOOLS_IMPORT_FRONT_LAYERS_CONSTANTS_H_

#include <optional>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// In these, no type stands for floats, all of which are computed as float32.
std::optional<IntegerType> TypeOf(const Tensor& x);
Tensor WithType(Tensor tensor, std::optional<IntegerType> type);

absl::StatusOr<Tensor> Cast(const Context& context, const Tensor& x,
                            std::optional<IntegerType> type);

// One of `sizes` may be a length, which makes that axis time.
absl::StatusOr<Tensor> Fill(const Context& context, const Elements& sizes,
                            const Tensor& value);

absl::StatusOr<Tensor> MakeRange(const Context& context, Element start,
                                 Element limit, Element delta);

// `x` is constant. A length stays as it is, so it may only be given to a
// function that leaves whole numbers as they are.
Tensor MapConstants(const Tensor& x, double (*function)(double));

// The result has the divisor's sign, or else the dividend's.
absl::StatusOr<Tensor> ModuloOfConstants(const Context& context,
                                         const Tensor& dividend,
                                         const Tensor& divisor,
                                         bool like_divisor);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_CONSTANTS_H_
