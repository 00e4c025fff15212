// Runs versions of a model beside the exact one, on inputs that can expose
// them. The figures are the same on every CPU.

#ifndef LAYERS_MODEL_PRECISION_TRIAL_H_
#define LAYERS_MODEL_PRECISION_TRIAL_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph.h"
#include "layers/model/precision/test_signals.h"

namespace sparse_matmul::internal {

// How one output did on one signal.
struct Finding {
  // The energy of its error over its own. Infinite if it was not finite, or
  // should have been zero.
  double noise = 0;
  std::string output;
  std::string signal;
};

class Trial {
 public:
  // `samples` are none, or a user's inputs for consecutive steps.
  static absl::StatusOr<Trial> Create(const Graph& exact,
                                      absl::Span<const float> samples = {});

  // One for each output and each signal that the exact model can take, always
  // in the same order. There may be none.
  absl::StatusOr<std::vector<Finding>> Run(Graph approximate) const;

  // A trial of only the signals on which `findings`, which this one gave, have
  // more than `noise`.
  Trial Above(double noise, const std::vector<Finding>& findings) const;

 private:
  struct Case {
    Signal signal;
    std::vector<float> expected;
  };

  // Unless there is nothing to expect.
  void Add(Signal signal, std::vector<float> expected);

  std::vector<Case> cases_;
};

// That of the first with the most noise. There is at least one.
size_t PlaceOfWorst(const std::vector<Finding>& findings);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PRECISION_TRIAL_H_
