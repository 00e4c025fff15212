#include "layers/model/plan/value_store.h"

#include <iterator>
#include <utility>

#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

ValueStore::ValueStore(const StagedGraph& staged, const Sharings& sharings,
                       int block)
    : block_(block), values_(staged.value_sizes.size()) {
  const Graph& graph = staged.graph;
  for (size_t i = 0; i < values_.size(); ++i)
    values_[i].placed.size = staged.value_sizes[i];
  for (const Stage& stage : staged.stages) {
    for (const int value : stage.inputs) ++values_[value].reads;
  }
  for (const int value : staged.outputs) ++values_[value].reads;

  Reserve(kZero.space, 1);
  Location input = {Space::kInput, 0};
  for (const Port& port : graph.inputs) {
    Placed& placed = values_[port.value].placed;
    placed.at = std::exchange(input, input + placed.size);
  }
  for (size_t i = 0; i < staged.kept.size(); ++i) {
    const KeptState& state = staged.kept[i];
    const bool shared = sharings.states[i].shared();
    Value& next = values_[state.next];
    const Location home =
        Reserve(shared ? Space::kShared : Space::kPrivate, next.placed.size);
    states_.push_back({home, next.placed.size});
    ++next.reads;
    next.home = next.home.value_or(home);
    values_[state.previous].placed.at = {
        shared ? Space::kSharedBefore : Space::kPrivateBefore, home.offset};
  }
  for (size_t i = 0; i < staged.ring_views.size(); ++i)
    values_[staged.ring_views[i].value].placed.at = {SpaceOfView(i), 0};
  for (const Stage& stage : staged.stages) {
    if (stage.ring == kNone) continue;
    std::optional<Location>& home = values_[stage.inputs[0]].home;
    home = home.value_or(values_[stage.outputs[0]].placed.at);
  }
}

size_t ValueStore::RoomFor(const Value& value) const {
  // Short columns lie end to end, so that one loop covers them all.
  constexpr size_t kLongestToJoin = 64;
  const size_t size = value.placed.size;
  if (block_ == 1) return WholeLines(size);
  return size <= kLongestToJoin ? size : StrideFor(size);
}

Location ValueStore::Reserve(Space space, size_t floats) {
  size_t& size = sizes_[static_cast<int>(space)];
  return {space, std::exchange(size, size + WholeLines(floats))};
}

Location ValueStore::Allocate(int value, Space space) {
  Value& entry = values_[value];
  if (entry.home.has_value() &&
      (IsView(entry.home->space) ? Space::kPrivate : entry.home->space) ==
          space)
    return entry.placed.at = *entry.home;
  entry.owner = space == Space::kPrivate ? value : kNone;
  entry.holds = entry.reads;
  const size_t room = RoomFor(entry);
  const auto [first, last] = free_.equal_range(room);
  if (space != Space::kPrivate || (first == last && block_ == 1))
    return entry.placed.at = Reserve(space, entry.placed.size);
  if (first == last) {
    entry.placed.at = Reserve(Space::kBlock, room * block_);
    entry.placed.at.stride = static_cast<int>(room);
    return entry.placed.at;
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
  if (entry.owner != kNone) values_[entry.owner].holds += entry.reads;
}

void ValueStore::DoneReading(int value) {
  if (values_[value].owner == kNone) return;
  Value& owner = values_[values_[value].owner];
  if (--owner.holds == 0) free_.emplace(RoomFor(owner), owner.placed.at);
}

}  // namespace sparse_matmul::internal
