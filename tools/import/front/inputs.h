// Works out the shapes and values of a model's inputs, from the file and the
// user's options.

#ifndef TOOLS_IMPORT_FRONT_INPUTS_H_
#define TOOLS_IMPORT_FRONT_INPUTS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/port_options.h"
#include "tools/import/front/source_model.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// An axis that the file leaves dynamic, and that has size 1 in a step.
struct OpenAxis {
  int axis = 0;
  std::string name;
  bool given = false;  // By the user, and not by default.
};

// An input whose value changes from step to step: data or state.
struct StepInput {
  std::string name;
  Shape shape;
  std::vector<OpenAxis> open_axes;
  bool has_fixed_time = false;  // An axis named like time was given a size.
  // What --time-axis says: an axis, whose size in `shape` is 1, or none.
  std::optional<int> time_axis = std::nullopt;
  bool stands_alone = false;
  std::vector<float> initial = {};  // If it is state. Empty for zeros.
  std::optional<IntegerType> integer_type = std::nullopt;
  // The axis that holds `Inputs::traced_batch` in the file, and 1 in `shape`.
  std::optional<int> batch_axis = std::nullopt;
};

struct Inputs {
  std::vector<StepInput> variables;
  std::map<std::string, Tensor> constants;
  // For those that are in neither of the above, and cannot be.
  std::vector<std::string> refusals;
  // The size that the file fixes for the axes of --time-axis, or 0.
  int64_t traced_length = 0;
  // The size that the file fixes for axes that --shape sets to 1, or 0.
  int64_t traced_batch = 0;
};

// Fails if the options do not fit the model.
absl::StatusOr<Inputs> ResolveInputs(const SourceModel& source,
                                     const PortOptions& options);

// What an axis is named like, if anything.
bool IsNamedLikeBatch(const OpenAxis& axis);
bool IsNamedLikeTime(const OpenAxis& axis);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_INPUTS_H_
