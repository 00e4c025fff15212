// Whole numbers that a step computes. They are held as floats, so each result
// is checked, and the step fails rather than give one that is not exact.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_INTEGERS_H_
#define TOOLS_IMPORT_FRONT_LAYERS_INTEGERS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// Floats hold every integer of a smaller magnitude.
inline constexpr double kExactIntegers = 0x1p24;

// Booleans do not count.
bool IsComputedInteger(const Tensor& x);

// Makes a step fail unless `x` is exact, and within its type.
void RequireInRange(Emitter& emitter, const Tensor& x);
// The same for an input, which must also be whole.
void RequireInteger(Emitter& emitter, const Tensor& x);

// Each keeps NaN and infinity.
Elements Floor(Emitter& emitter, const Elements& x);
Elements Ceil(Emitter& emitter, const Elements& x);
Elements RoundHalfToEven(Emitter& emitter, const Elements& x);
Elements Sign(Emitter& emitter, const Elements& x);

// The quotient rounds towards zero. The remainder has the sign of the divisor,
// or else of the dividend.
absl::StatusOr<Tensor> Quotient(const Context& context, const Tensor& a,
                                const Tensor& b);
absl::StatusOr<Tensor> Remainder(const Context& context, const Tensor& a,
                                 const Tensor& b, bool like_divisor);

struct ExtremeOptions {
  bool least = false;
  bool last = false;  // Of several that are equal.
  bool keep_axis = true;
};

// As numpy.argmax. A step fails if there is a NaN.
absl::StatusOr<Tensor> PlaceOfExtreme(const Context& context, const Tensor& x,
                                      int axis, const ExtremeOptions& options);

// As numpy.take, with indices that a step computes. It fails if one is out of
// range.
absl::StatusOr<Tensor> LookUp(const Context& context, const Tensor& x, int axis,
                              const Tensor& indices);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_INTEGERS_H_
