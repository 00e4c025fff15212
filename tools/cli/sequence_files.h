// The files that hold a model's inputs or outputs for many steps.
//
// A .npz has an array for each port, under its name. A .npy has one array, in
// whose rows the ports lie end to end.

#ifndef TOOLS_CLI_SEQUENCE_FILES_H_
#define TOOLS_CLI_SEQUENCE_FILES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sparse_matmul/model.h"
#include "tools/import/arrays/array.h"
#include "tools/import/arrays/stored_array.h"

namespace sparse_matmul::internal {

using Ports = absl::Span<const PortInfo>;

// Steps in one or more clips, each of which starts from the initial state.
struct Sequence {
  Array steps;  // [steps, values], with the ports end to end.
  std::vector<int64_t> clip_starts = {0};  // Ascending.
  // Whether it is saved as [clips, steps, values]. Its clips are then as long.
  bool has_clip_axis = false;
};

// Such as "step 3", or "clip 1, step 0" if there are several.
std::string NameStep(const Sequence& sequence, int64_t step);

// Reads a model's inputs from files of either kind, one after another, and
// requires finite values. Each channel of an audio file is a clip, at the
// model's `sample_rate`. An error starts with a path.
absl::StatusOr<Sequence> ReadSequence(absl::Span<const std::string> paths,
                                      Ports inputs, double sample_rate = 0);

// The same, from what one such file would hold. An error has only the cause.
absl::StatusOr<Sequence> ToSequence(Arrays arrays, Ports inputs);

// Refuses a `path` with any extension but .npy or .npz, in either case.
absl::Status CheckSequenceName(const std::string& path);

// Writes its outputs to a .npz if `path` ends so, and otherwise to a .npy.
absl::Status WriteSequence(const std::string& path, Ports outputs,
                           const Sequence& sequence);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_SEQUENCE_FILES_H_
