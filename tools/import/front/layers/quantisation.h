// Quantised tensors. Stored ones become the floats that they stand for.
// Computed ones are clamped to their range, but not rounded.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_QUANTISATION_H_
#define TOOLS_IMPORT_FRONT_LAYERS_QUANTISATION_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// The real numbers that a type can stand for.
Interval RangeOf(IntegerType type, float scale, double zero_point);

// As `Clip`, but constants stay so, and a pass drops it if it has no effect.
Elements Clamp(const Context& context, const Elements& x, Interval range);

// An integer stands for its distance from the zero point, times the scale.
struct Quantisation {
  const Tensor* scale = nullptr;       // Null for 1. Both are constant.
  const Tensor* zero_point = nullptr;  // Null for 0.
  int64_t axis = 1;                    // Along which a vector of scales runs.
  int64_t block = 0;  // How many indices of that axis share a scale, or 0.
};

// The integers, as floats. From 8 bits on, `Dequantize` sees through them to
// the clamped `x`, so a step only computes them if something else reads them.
absl::StatusOr<Tensor> Quantize(const Context& context, const Tensor& x,
                                const Quantisation& how, IntegerType type);

absl::StatusOr<Tensor> Dequantize(const Context& context,
                                  const Tensor& integers,
                                  const Quantisation& how);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_QUANTISATION_H_
