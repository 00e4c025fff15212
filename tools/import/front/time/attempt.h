// One evaluation of a model, with one choice of time axis.

#ifndef TOOLS_IMPORT_FRONT_TIME_ATTEMPT_H_
#define TOOLS_IMPORT_FRONT_TIME_ATTEMPT_H_

#include <cstddef>
#include <cstdint>
#include <map>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/inputs.h"
#include "tools/import/front/source_model.h"
#include "tools/import/front/translation.h"
#include "tools/import/front/work.h"

namespace sparse_matmul::internal::importer {

// The inputs that run through time, by their place in `Inputs::variables`, each
// with its axis.
using TimeAxes = std::map<size_t, int>;

struct Attempt {
  bool Succeeded() const { return status.ok() && findings.refusals.empty(); }

  absl::Status status;
  bool is_one_frame = false;  // Its traced length is 1.
  Findings findings;
  Translation translation;  // Complete only if it succeeded.
};

// Makes attempts at one model, and bounds the work of them all.
class Attempts {
 public:
  Attempts(const SourceModel& source, const Inputs& inputs)
      : source_(source), inputs_(inputs) {}

  const Inputs& inputs() const { return inputs_; }

  // `traced_length` is as in `Inputs`. A step is as short as the model's
  // strides allow. It fails only if the model is too large.
  absl::StatusOr<Attempt> Try(const TimeAxes& time, int64_t traced_length = 0);

  // The attempt that --time-axis asks for, if it names these axes.
  absl::StatusOr<Attempt> Stream(const TimeAxes& time);

 private:
  absl::StatusOr<Attempt> TryHop(const TimeAxes& time, int64_t hop,
                                 int64_t traced_length);

  const SourceModel& source_;
  const Inputs& inputs_;
  Work total_;
};

// Whether an attempt has found that the model is made to be run on one frame at
// a time: its shapes allow no more, or it carries its own cache.
bool RunsOnOneFrame(const Findings& findings);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_TIME_ATTEMPT_H_
