// Runs versions of a model beside the exact one, on variations of its data.

#ifndef TOOLS_COMPRESS_VARIED_TRIAL_H_
#define TOOLS_COMPRESS_VARIED_TRIAL_H_

#include <limits>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "layers/model/precision/test_signals.h"
#include "layers/model/precision/trial.h"
#include "layers/model/run/executor.h"
#include "sparse_matmul/model.h"
#include "tools/compress/progress.h"

namespace sparse_matmul::internal {

// One that is default-constructed has no signals, and finds no noise.
class VariedTrial {
 public:
  // `powers` are each output's energy in a step of the real data. Signals that
  // `exact` cannot take are left out. Advances `progress` by their steps.
  static absl::StatusOr<VariedTrial> Create(const Graph& exact,
                                            std::vector<Signal> signals,
                                            const std::vector<double>& powers,
                                            Progress& progress);

  // The noisiest output on any signal, or on the first where that is over
  // `enough`. It resets `runner`.
  Finding Worst(Executor& runner,
                double enough = std::numeric_limits<double>::infinity()) const;

 private:
  struct Case {
    Signal signal;
    std::vector<float> expected;
    std::vector<double> energies;  // By output: what errors are held against.
  };

  std::vector<PortInfo> outputs_;
  std::vector<Case> cases_;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_VARIED_TRIAL_H_
