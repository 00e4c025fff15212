#include "layers/model/graph/graph.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <set>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "layers/limits.h"
#include "layers/model/graph/checks.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// Follows values from their sources to their uses, in the order of a step.
class DataFlow {
 public:
  explicit DataFlow(absl::Span<const int> sizes)
      : sizes_(sizes), has_source_(sizes.size()) {}

  // These two return the size of `value`.
  absl::StatusOr<int> Write(int value) {
    SM_RETURN_IF_ERROR(CheckExists(value));
    if (has_source_[value]) return Invalid("value ", value, " has two sources");
    has_source_[value] = true;
    return sizes_[value];
  }

  absl::StatusOr<int> Read(int value) const {
    SM_RETURN_IF_ERROR(CheckExists(value));
    if (has_source_[value]) return sizes_[value];
    return Invalid("value ", value, " is read before it is written");
  }

  absl::Status CheckAllWritten() const {
    const auto it = std::find(has_source_.begin(), has_source_.end(), false);
    if (it == has_source_.end()) return absl::OkStatus();
    return Invalid("value ", it - has_source_.begin(), " has no source");
  }

 private:
  absl::Status CheckExists(int value) const {
    if (value >= 0 && static_cast<size_t>(value) < sizes_.size()) {
      return absl::OkStatus();
    }
    return Invalid("value ", value, " does not exist");
  }

  absl::Span<const int> sizes_;
  std::vector<bool> has_source_;
};

absl::Status CheckNode(const Node& node, DataFlow& flow) {
  NodeSizes sizes;
  for (const int value : node.inputs) {
    SM_ASSIGN_OR_RETURN(sizes.inputs.emplace_back(), flow.Read(value));
  }
  for (const int value : node.outputs) {
    SM_ASSIGN_OR_RETURN(sizes.outputs.emplace_back(), flow.Write(value));
  }
  if (node.outputs.empty()) return Invalid("it has no output");
  return CheckOperation(node.operation, sizes);
}

absl::Status CheckStateSizes(const State& state, const DataFlow& flow) {
  SM_ASSIGN_OR_RETURN(const int size, flow.Read(state.previous));
  SM_ASSIGN_OR_RETURN(const int next_size, flow.Read(state.next));
  if (next_size != size) {
    return Invalid("it holds ", size, " values but is given ", next_size);
  }
  return CheckFloats("the initial state", state.initial, size);
}

// Applies `check` to each of `items`, and names the first that fails.
template <typename Named, typename Check>
absl::Status CheckEach(const char* kind, const std::vector<Named>& items,
                       Check check) {
  if (items.size() > kMaxNodes) {
    return Invalid("the model has more than ", kMaxNodes, " ", kind, "s");
  }
  for (const Named& item : items) {
    SM_RETURN_IF_ERROR(InContext(Describe(kind, item.name), check(item)));
  }
  return absl::OkStatus();
}

template <typename Named>
absl::Status CheckNames(const char* kind, const std::vector<Named>& items) {
  std::set<absl::string_view> names;
  return CheckEach(kind, items, [&](const Named& item) {
    return names.insert(item.name).second ? absl::OkStatus()
                                          : Invalid("the name is used twice");
  });
}

absl::Status CheckValueSizes(const Graph& graph) {
  int64_t total = 0;
  for (const int size : graph.value_sizes) {
    if (size < 1 || size > kMaxDimension) {
      return Invalid("a vector has ", size, " values, but must have from 1 to ",
                     kMaxDimension);
    }
    total += size;
  }
  if (total > kMaxModelValues) {
    return Invalid("the model's vectors hold ", total, " values: the limit is ",
                   kMaxModelValues);
  }
  return absl::OkStatus();
}

absl::Status CheckDataFlow(const Graph& graph) {
  DataFlow flow(graph.value_sizes);
  SM_RETURN_IF_ERROR(CheckEach("input", graph.inputs, [&](const Port& port) {
    return flow.Write(port.value).status();
  }));
  SM_RETURN_IF_ERROR(CheckEach("state", graph.states, [&](const State& state) {
    return flow.Write(state.previous).status();
  }));
  SM_RETURN_IF_ERROR(CheckEach("layer", graph.nodes, [&](const Node& node) {
    return CheckNode(node, flow);
  }));
  SM_RETURN_IF_ERROR(CheckEach("state", graph.states, [&](const State& state) {
    return CheckStateSizes(state, flow);
  }));
  // One value may be given out under many names, so outputs have their own sum.
  int64_t output_size = 0;
  SM_RETURN_IF_ERROR(CheckEach("output", graph.outputs, [&](const Port& port) {
    SM_ASSIGN_OR_RETURN(const int size, flow.Read(port.value));
    if (!std::isfinite(port.latency) || port.latency < 0)
      return Invalid("its latency is ", port.latency);
    output_size += size;
    if (output_size <= kMaxModelValues) return absl::OkStatus();
    return Invalid("the outputs hold more than ", kMaxModelValues, " values");
  }));
  return flow.CheckAllWritten();
}

absl::Status CheckDescription(const Description& description) {
  const double rate = description.sample_rate;
  if (!std::isfinite(rate) || rate < 0)
    return Invalid("its sample rate is ", rate);
  std::set<absl::string_view> keys;
  for (const auto& [key, text, number] : description.metadata) {
    if (!keys.insert(key).second)
      return Invalid(Describe("metadata", key), " is given twice");
    if (!std::isfinite(number.value_or(0)))
      return Invalid(Describe("metadata", key), " is not finite");
  }
  return absl::OkStatus();
}

}  // namespace

const Linear* LayerOf(const Node& node) {
  const auto* scan = std::get_if<Scan>(&node.operation);
  return scan != nullptr ? &scan->recurrent
                         : std::get_if<Linear>(&node.operation);
}

Linear* LayerOf(Node& node) {
  auto* scan = std::get_if<Scan>(&node.operation);
  return scan != nullptr ? &scan->recurrent
                         : std::get_if<Linear>(&node.operation);
}

int VectorsOf(const Node& node) {
  return std::holds_alternative<Scan>(node.operation) ? node.outputs[0]
                                                      : node.inputs[0];
}

double LatencyOf(const Graph& graph) {
  double latency = 0;
  for (const Port& port : graph.outputs)
    latency = std::max(latency, port.latency);
  return latency;
}

int TotalSize(const Graph& graph, const std::vector<Port>& ports) {
  int total = 0;
  for (const Port& port : ports) total += graph.value_sizes[port.value];
  return total;
}

int StateSize(const Graph& graph) {
  int total = 0;
  for (const State& state : graph.states)
    total += graph.value_sizes[state.previous];
  return total;
}

absl::Status Validate(const Graph& graph) {
  if (graph.inputs.empty()) return Invalid("the model has no input");
  if (graph.outputs.empty()) return Invalid("the model has no output");
  SM_RETURN_IF_ERROR(CheckNames("input", graph.inputs));
  SM_RETURN_IF_ERROR(CheckNames("output", graph.outputs));
  SM_RETURN_IF_ERROR(CheckNames("state", graph.states));
  SM_RETURN_IF_ERROR(CheckDescription(graph.description));
  SM_RETURN_IF_ERROR(CheckValueSizes(graph));
  return CheckDataFlow(graph);
}

}  // namespace sparse_matmul::internal
