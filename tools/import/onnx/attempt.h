// One evaluation of an ONNX graph, with one choice of time axis.

#ifndef TOOLS_IMPORT_ONNX_ATTEMPT_H_
#define TOOLS_IMPORT_ONNX_ATTEMPT_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/onnx/call.h"
#include "tools/import/onnx/inputs.h"
#include "tools/import/onnx/onnx_file.h"
#include "tools/import/onnx/translate.h"
#include "tools/import/onnx/work.h"

namespace sparse_matmul::internal::onnx_import {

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
class Trials {
 public:
  Trials(const OnnxFile& file, const Inputs& inputs)
      : file_(file), inputs_(inputs) {}

  const Inputs& inputs() const { return inputs_; }

  // `traced_length` is as in `Call`. It fails only if the model is too large.
  absl::StatusOr<Attempt> Try(const TimeAxes& time, int64_t traced_length = 0);

  // The attempt that --time-axis asks for, if it names these axes.
  absl::StatusOr<Attempt> Stream(const TimeAxes& time);

 private:
  const OnnxFile& file_;
  const Inputs& inputs_;
  Work total_;
};

// Whether an attempt has found that the model is made to be run on one frame at
// a time: its shapes allow no more, or it carries its own cache.
bool RunsOnOneFrame(const Findings& findings);

// The error that lists `lines`, without repeats.
absl::Status CannotConvert(const std::vector<std::string>& lines);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_ATTEMPT_H_
