// The front end's entry: turns a model in any format into a float32 graph that
// runs one step at a time.

#ifndef TOOLS_IMPORT_FRONT_CONVERT_SOURCE_H_
#define TOOLS_IMPORT_FRONT_CONVERT_SOURCE_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/import/front/port_options.h"
#include "tools/import/front/source_model.h"

namespace sparse_matmul::internal::importer {

// By name, where the file gives them.
struct PortShapes {
  std::map<std::string, Shape> inputs;
  std::map<std::string, Shape> outputs;
};

struct ConvertedModel {
  Graph graph;  // Valid.
  // What was decided for the user, such as state pairs. One line each.
  std::vector<std::string> notes;
  PortShapes shapes = {};
};

// Resolves the inputs, finds the time axis and runs the passes. If layers
// cannot be run, the error lists all of them, one a line.
absl::StatusOr<ConvertedModel> ConvertSource(const SourceModel& source,
                                             const PortOptions& options);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_CONVERT_SOURCE_H_
