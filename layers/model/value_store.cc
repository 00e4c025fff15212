#include "layers/model/value_store.h"

#include <iterator>
#include <utility>

#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {
namespace {

size_t WholeLines(size_t floats) {
  constexpr size_t kLine = kCacheLine / sizeof(float);
  return (floats + kLine - 1) / kLine * kLine;
}

}  // namespace

ValueStore::ValueStore(const Graph& graph) : values_(graph.value_sizes.size()) {
  for (size_t i = 0; i < values_.size(); ++i)
    values_[i].placed.size = graph.value_sizes[i];
  for (const Node& node : graph.nodes) {
    for (const int value : node.inputs) ++values_[value].reads_left;
  }
  for (const Port& port : graph.outputs) ++values_[port.value].reads_left;
  for (const State& state : graph.states) ++values_[state.next].reads_left;

  const auto place = [&](int value, Location& next) {
    Placed& placed = values_[value].placed;
    placed.at = std::exchange(next, next + placed.size);
  };
  Location input = {Space::kInput, 0};
  for (const Port& port : graph.inputs) place(port.value, input);
  Location previous = {Space::kPrivate, 0};
  for (const State& state : graph.states) place(state.previous, previous);
  Reserve(Space::kPrivate, previous.offset);
}

Location ValueStore::Reserve(Space space, size_t floats) {
  size_t& size = sizes_[static_cast<int>(space)];
  return {space, std::exchange(size, size + WholeLines(floats))};
}

Location ValueStore::Allocate(int value, Space space) {
  Value& entry = values_[value];
  entry.owner = space == Space::kPrivate ? value : kNoOwner;
  entry.holds = entry.reads_left;
  const auto [first, last] = free_.equal_range(WholeLines(entry.placed.size));
  if (space != Space::kPrivate || first == last) {
    return entry.placed.at = Reserve(space, entry.placed.size);
  }
  const auto warmest = std::prev(last);
  entry.placed.at = warmest->second;
  free_.erase(warmest);
  return entry.placed.at;
}

void ValueStore::Alias(int value, int source, size_t offset) {
  Value& entry = values_[value];
  entry.placed.at = values_[source].placed.at + offset;
  entry.owner = values_[source].owner;
  if (entry.owner != kNoOwner) values_[entry.owner].holds += entry.reads_left;
}

void ValueStore::DoneReading(int value) {
  --values_[value].reads_left;
  if (values_[value].owner == kNoOwner) return;
  Value& owner = values_[values_[value].owner];
  if (--owner.holds == 0)
    free_.emplace(WholeLines(owner.placed.size), owner.placed.at);
}

}  // namespace sparse_matmul::internal
