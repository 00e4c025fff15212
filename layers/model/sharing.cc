#include "layers/model/sharing.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <variant>

#include "layers/limits.h"
#include "layers/partition.h"

namespace sparse_matmul::internal {
namespace {

// Work is counted in bytes of weights, of which a core reads about 100,000 in a
// microsecond. Workers take up to a microsecond to meet and exchange a vector,
// and as long again to start and finish a step.
constexpr double kLeastToShare = 128 << 10;
constexpr double kLeastInProductPerWorker = 64 << 10;
constexpr double kLeastInStepPerWorker = 160 << 10;

double WorkOf(const Linear& linear) {
  constexpr size_t kSmallestBlock = 24;  // Smaller ones take no less time.
  const BlockCsr& weights = linear.matrix.weights;
  return static_cast<double>(
             std::max(weights.values.size(),
                      weights.block_cols.size() * kSmallestBlock)) *
         linear.positions;
}

bool IsCell(const Node& node) {
  return std::holds_alternative<GruCell>(node.operation) ||
         std::holds_alternative<LstmCell>(node.operation);
}

// Products that are shared together: those that feed only `cell`, or one alone.
struct Group {
  int cell = -1;
  std::vector<int> products;
  std::vector<const BlockCsr*> matrices;
  double work = 0;
};

std::vector<Group> GroupProducts(const Graph& graph) {
  const std::vector<int> readers = SoleReaders(graph);
  std::vector<Group> groups;
  std::map<int, size_t> by_cell;
  for (int n = 0; n < static_cast<int>(graph.nodes.size()); ++n) {
    const auto* linear = std::get_if<Linear>(&graph.nodes[n].operation);
    if (linear == nullptr) continue;
    const int output = graph.nodes[n].outputs[0];
    const int reader = readers[output];
    const bool feeds_cell = reader >= 0 && IsCell(graph.nodes[reader]) &&
                            graph.nodes[reader].inputs[2] != output &&
                            linear->positions == 1;
    const size_t index =
        feeds_cell ? by_cell.emplace(reader, groups.size()).first->second
                   : groups.size();
    if (index == groups.size())
      groups.push_back({feeds_cell ? reader : -1, {}, {}});
    groups[index].products.push_back(n);
    groups[index].matrices.push_back(&linear->matrix.weights);
    groups[index].work += WorkOf(*linear);
  }
  return groups;
}

}  // namespace

std::vector<Range> Sharing::RangesOf(int worker, int size) const {
  if (points.empty()) return {{0, size}};
  std::vector<Range> ranges;
  if (points[worker] == points[worker + 1]) return ranges;
  for (int gate = 0; gate < size; gate += points.back()) {
    ranges.push_back({gate + points[worker], gate + points[worker + 1]});
  }
  return ranges;
}

int UsefulWorkers(const Graph& graph) {
  double total = 0;
  double largest = 0;
  for (const Group& group : GroupProducts(graph)) {
    if (group.work < kLeastToShare) continue;
    total += group.work;
    largest = std::max(largest, group.work);
  }
  const double workers = std::min(total / kLeastInStepPerWorker,
                                  largest / kLeastInProductPerWorker);
  return static_cast<int>(std::clamp<double>(workers, 1, kMaxThreads));
}

std::vector<Sharing> ShareNodes(const Graph& graph, int workers,
                                bool share_everything) {
  std::vector<Sharing> sharings(graph.nodes.size());
  if (workers == 1) return sharings;
  for (const Group& group : GroupProducts(graph)) {
    if (group.work < kLeastToShare && !share_everything) continue;
    Sharing sharing;
    if (group.cell >= 0) {
      const int units = graph.value_sizes[graph.nodes[group.cell].outputs[0]];
      sharings[group.cell].points = SplitUnits(group.matrices, units, workers);
      sharing = {sharings[group.cell].points, units};
    } else {
      const BlockCsr& matrix = *group.matrices[0];
      sharing.points = SplitBlockRows(matrix, workers);
      for (int& point : sharing.points)
        point = std::min(point * matrix.block.height, matrix.rows);
    }
    for (const int product : group.products) sharings[product] = sharing;
  }
  return sharings;
}

std::vector<int> SoleReaders(const Graph& graph) {
  std::vector<int> readers(graph.value_sizes.size(), -1);
  std::vector<bool> read(readers.size());
  for (int n = 0; n < static_cast<int>(graph.nodes.size()); ++n) {
    for (const int value : graph.nodes[n].inputs) {
      readers[value] = read[value] ? -1 : n;
      read[value] = true;
    }
  }
  for (const Port& port : graph.outputs) readers[port.value] = -1;
  for (const State& state : graph.states) readers[state.next] = -1;
  return readers;
}

}  // namespace sparse_matmul::internal
