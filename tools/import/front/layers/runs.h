// A tensor's elements, arranged in one run for each result of a reduction.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_RUNS_H_
#define TOOLS_IMPORT_FRONT_LAYERS_RUNS_H_

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "tools/import/front/context.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/tensor.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer {

class Runs {
 public:
  static absl::StatusOr<Runs> Over(const Context& context, const Tensor& x,
                                   const std::vector<int>& axes) {
    if (x.size() == 0) return Invalid("its input is empty");
    Runs runs(context.emitter, x);
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (std::count(axes.begin(), axes.end(), axis) == 0) {
        runs.order_.push_back(axis);
        runs.count_ *= x.shape[axis];
      } else if (x.has_time_on(axis)) {
        return MixesSteps("it reduces over the time axis");
      }
    }
    runs.order_.insert(runs.order_.end(), axes.begin(), axes.end());
    runs.arranged_ = Transposed(x, runs.order_);
    return runs;
  }

  const Elements& elements() const { return arranged_.elements(); }
  int64_t length() const { return arranged_.size() / count_; }

  Elements Reduce(Reduction function, const Elements& x) const {
    return emitter_->Reduce(function, x, count_);
  }

  // Repeats each run's result all along it.
  Elements Spread(const Elements& results) const {
    return Pick(results, {Steps(count_, 1), Steps(length(), 0)});
  }

  // Arranges elements as the original tensor's.
  Tensor Restore(Elements x) const {
    std::vector<int> inverse(order_.size());
    for (int i = 0; i < arranged_.rank(); ++i) inverse[order_[i]] = i;
    return Transposed(ShapedLike(arranged_, std::move(x)), inverse);
  }

 private:
  Runs(Emitter& emitter, Tensor x)
      : emitter_(&emitter), arranged_(std::move(x)) {}

  Emitter* emitter_;
  Tensor arranged_;
  std::vector<int> order_;
  int64_t count_ = 1;
};

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_RUNS_H_
