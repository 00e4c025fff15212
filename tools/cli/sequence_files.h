// The files that hold a model's inputs or outputs for many steps.
//
// A .npz has an array for each port, under its name. A .npy has one array, in
// whose rows the ports lie end to end.

#ifndef TOOLS_CLI_SEQUENCE_FILES_H_
#define TOOLS_CLI_SEQUENCE_FILES_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sparse_matmul/model.h"
#include "tools/import/arrays/array.h"
#include "tools/import/arrays/stored_array.h"

namespace sparse_matmul::internal {

using Ports = absl::Span<const PortInfo>;

// All take and give [steps, values] arrays with the ports end to end.

// Reads a model's inputs from either kind of file, and requires finite
// values. An error starts with `path`.
absl::StatusOr<Array> ReadSequence(const std::string& path, Ports inputs);

// The same, from what such a file would hold. An error has only the cause.
absl::StatusOr<Array> ToSequence(Arrays arrays, Ports inputs);

// Refuses a `path` with any extension but .npy or .npz, in either case.
absl::Status CheckSequenceName(const std::string& path);

// Writes its outputs to a .npz if `path` ends so, and otherwise to a .npy.
absl::Status WriteSequence(const std::string& path, Ports outputs,
                           const Array& sequence);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_SEQUENCE_FILES_H_
