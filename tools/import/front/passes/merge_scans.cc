#include "tools/import/front/passes/merge_scans.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "layers/files/little_endian.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/graph/picks.h"
#include "tools/import/front/passes/graph_edits.h"

namespace sparse_matmul::internal::importer {
namespace {

// A larger one has enough work of its own.
constexpr int kMostUnits = 32;

const Scan& ScanOf(const Node& node) { return std::get<Scan>(node.operation); }

// Scans that nothing has read yet.
class Group {
 public:
  Group(Graph& graph, std::vector<Node>& nodes)
      : graph_(graph), nodes_(nodes) {}

  bool Feeds(const Node& reader) const {
    return std::any_of(members_.begin(), members_.end(), [&](const Node& node) {
      return std::find_first_of(reader.inputs.begin(), reader.inputs.end(),
                                node.outputs.begin(),
                                node.outputs.end()) != reader.inputs.end();
    });
  }

  void Add(Node node) {
    const Scan& scan = ScanOf(node);
    if (!members_.empty()) {
      const Scan& first = ScanOf(members_[0]);
      if (first.is_lstm() != scan.is_lstm() ||
          first.recurrent.positions != scan.recurrent.positions ||
          units_ + scan.units() > kMostUnits)
        Flush();
    }
    units_ += scan.units();
    members_.push_back(std::move(node));
  }

  // Appends them to the nodes.
  void Flush() {
    if (members_.size() == 1) nodes_.push_back(std::move(members_[0]));
    if (members_.size() > 1) Merge();
    members_.clear();
    units_ = 0;
  }

 private:
  void AddGather(const std::vector<Picked>& picks, int output) {
    Node node{members_[0].name, {}, {output}, {}};
    node.operation = GatherOf(picks, graph_.value_sizes, node.inputs);
    nodes_.push_back(std::move(node));
  }

  // Input `i` of each member, with their units side by side.
  int JoinInputs(size_t i) {
    const int rows =
        graph_.value_sizes[members_[0].inputs[i]] / ScanOf(members_[0]).units();
    std::vector<Picked> picks;
    for (int row = 0; row < rows; ++row) {
      for (const Node& member : members_) {
        const int units = ScanOf(member).units();
        for (int unit = 0; unit < units; ++unit)
          picks.push_back({member.inputs[i], row * units + unit});
      }
    }
    const int value = AddValue(rows * units_, graph_);
    AddGather(picks, value);
    return value;
  }

  void SplitOutput(size_t i, int joined) {
    int first = 0;
    for (const Node& member : members_) {
      const int units = ScanOf(member).units();
      const int size = graph_.value_sizes[member.outputs[i]];
      std::vector<Picked> picks(size);
      for (int at = 0; at < size; ++at)
        picks[at] = {joined, at / units * units_ + first + at % units};
      AddGather(picks, member.outputs[i]);
      first += units;
    }
  }

  Linear JoinMatrices() const {
    const size_t width = units_;
    const size_t gates = ScanOf(members_[0]).is_lstm() ? 4 : 3;
    std::vector<float> weights(gates * width * width);
    std::vector<float> bias(gates * width);
    size_t first = 0;
    for (const Node& member : members_) {
      const Linear& own = ScanOf(member).recurrent;
      const int units = own.matrix.weights.cols;
      for (int row = 0; row < own.matrix.weights.rows; ++row) {
        const size_t to = row / units * width + first + row % units;
        bias[to] = own.bias[row];
        ForEachInRow(own.matrix.weights, row, [&](int col, const uint8_t* at) {
          weights[to * width + first + col] = LoadLittleEndian<float>(at);
        });
      }
      first += units;
    }
    return MakeLinear(weights, bias, ScanOf(members_[0]).recurrent.positions);
  }

  void Merge() {
    const Node& first = members_[0];
    Node merged{first.name, {}, {}, Scan{JoinMatrices()}};
    for (size_t i = 0; i < first.inputs.size(); ++i)
      merged.inputs.push_back(JoinInputs(i));
    for (const int output : first.outputs) {
      merged.outputs.push_back(AddValue(
          graph_.value_sizes[output] / ScanOf(first).units() * units_, graph_));
    }
    const std::vector<int> outputs = merged.outputs;
    nodes_.push_back(std::move(merged));
    for (size_t i = 0; i < outputs.size(); ++i) SplitOutput(i, outputs[i]);
  }

  Graph& graph_;
  std::vector<Node>& nodes_;
  std::vector<Node> members_;
  int units_ = 0;
};

}  // namespace

void MergeScans(Graph& graph) {
  std::vector<Node> nodes;
  Group group(graph, nodes);
  for (Node& node : graph.nodes) {
    if (group.Feeds(node)) group.Flush();
    const auto* scan = std::get_if<Scan>(&node.operation);
    if (scan != nullptr && scan->batch == 1 && scan->units() < kMostUnits) {
      group.Add(std::move(node));
    } else {
      nodes.push_back(std::move(node));
    }
  }
  group.Flush();
  graph.nodes = std::move(nodes);
}

}  // namespace sparse_matmul::internal::importer
