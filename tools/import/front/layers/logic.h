// Comparisons, booleans and choices. On constants they are folded. A model has
// no booleans, so on anything else they give and take 0 and 1.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_LOGIC_H_
#define TOOLS_IMPORT_FRONT_LAYERS_LOGIC_H_

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

enum class Predicate {
  kAnd,
  kOr,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual
};

absl::StatusOr<Tensor> ApplyPredicate(const Context& context,
                                      Predicate predicate, const Tensor& left,
                                      const Tensor& right);

Tensor LogicalNot(const Context& context, const Tensor& x);
Tensor IsNan(const Context& context, const Tensor& x);

// Finds the infinities of the signs that are asked for.
Tensor IsInfinite(const Context& context, const Tensor& x, bool negative,
                  bool positive);

// `test` is constant if `yes` holds integers, since arithmetic on those is only
// right when it is folded.
absl::StatusOr<Tensor> ChooseWhere(const Context& context, const Tensor& test,
                                   const Tensor& yes, const Tensor& no);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_LOGIC_H_
