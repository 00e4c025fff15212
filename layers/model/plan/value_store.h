// Decides where each value of a graph lives.

#ifndef LAYERS_MODEL_PLAN_VALUE_STORE_H_
#define LAYERS_MODEL_PLAN_VALUE_STORE_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "layers/model/plan/sharing.h"
#include "layers/model/plan/stages.h"
#include "layers/model/run/task.h"

namespace sparse_matmul::internal {

// Private buffers are used again once nothing will read them, so that a step's
// vectors stay in the level 1 cache. Shared ones never are: a writer would have
// to wait for their last readers.
class ValueStore {
 public:
  // A constant zero.
  static constexpr Location kZero = {Space::kConstant, 0};

  // Places the inputs, and the states at the start of the shared and private
  // spaces. With a `block` of several steps, other private values go in
  // Space::kBlock.
  ValueStore(const StagedGraph& staged, const Sharings& sharings, int block);

  // The most columns that a frame will have.
  int most_columns() const { return std::max(block_, kMaxColumns); }

  Placed operator[](int value) const { return values_[value].placed; }

  // Where each state's next value belongs.
  const std::vector<Placed>& states() const { return states_; }

  // Starts on a cache line, and belongs to no value.
  Location Reserve(Space space, size_t floats);

  // Gives `value` a buffer of its own, which is a state's or a ring's if it
  // can be.
  Location Allocate(int value, Space space);

  // Makes `value` a view of part of `source`.
  void Alias(int value, int source, size_t offset);

  // Records one read, which may free a buffer for later allocations.
  void DoneReading(int value);

  // The floats that a space needs so far.
  size_t size(Space space) const { return sizes_[static_cast<int>(space)]; }

 private:
  struct Value {
    Placed placed;
    std::optional<Location> home;  // In the first state or ring that keeps it.
    int reads = 0;                 // An output or a next state always has one.
    int owner = kNone;  // The value whose reusable buffer this is in.
    int holds = 0;  // For an owner, the reads left of all values in its buffer.
  };

  // What a buffer must have to hold `value`, in each column.
  size_t RoomFor(const Value& value) const;

  int block_;
  std::vector<Value> values_;
  std::vector<Placed> states_;
  std::array<size_t, kSpaces> sizes_{};
  std::multimap<size_t, Location> free_;  // By `RoomFor`.
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_VALUE_STORE_H_
