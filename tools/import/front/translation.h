// A graph on its way from a reader through the passes, with what they need to
// know of it.

#ifndef TOOLS_IMPORT_FRONT_TRANSLATION_H_
#define TOOLS_IMPORT_FRONT_TRANSLATION_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "layers/model/graph/graph.h"
#include "tools/import/front/context.h"
#include "tools/import/front/source_model.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

struct PortShape {
  Shape shape;
  bool is_sequence = false;         // It has the time axis, so it is not state.
  std::vector<float> initial = {};  // If it is state. Empty for zeros.
};

struct Translation {
  // Until `PairStates`, it has a port for each variable input and each output,
  // whether data or state.
  Graph graph;
  std::vector<PortShape> inputs;
  std::vector<PortShape> outputs;
  std::vector<std::string> notes;
  // Values that have to become state, each with the node that needs it.
  std::map<int, std::string> carried;
  // Values that cannot become state, each with a node that keeps its own past
  // on the understanding that they stay as they are.
  std::map<int, std::string> held;
  std::vector<Recurrence> recurrences;
  // The value from `Emitter::JoinRequirements`.
  std::optional<int> requirements_hold;
  bool has_clamps = false;  // As in `Findings`.

  // As in `PortOptions`.
  std::vector<std::string> kept_outputs;
  std::vector<std::pair<std::string, std::string>> given_states;
  SourceHints hints;
};

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_TRANSLATION_H_
