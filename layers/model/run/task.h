// A piece of one worker's work, and the planned memory that it works on.

#ifndef LAYERS_MODEL_RUN_TASK_H_
#define LAYERS_MODEL_RUN_TASK_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "layers/packed_rows.h"
#include "threading/epoch_lock.h"

namespace sparse_matmul::internal {

struct GpuSession;

enum class Space : uint8_t {
  kInput,     // The caller's buffer. Read only.
  kConstant,  // Part of the plan. Read only.
  kShared,    // Each float is written by one worker, once in a step.
  kPrivate,   // Every worker has its own, laid out alike.
  // The last two as the step before left them, which is how states are carried
  // without a copy. Read only.
  kSharedBefore,
  kPrivateBefore,
};
inline constexpr int kSpaces = 6;

// Where a vector starts, in floats. Plans hold these and not pointers, so that
// streams can share them.
struct Location {
  Space space = Space::kPrivate;
  size_t offset = 0;

  Location operator+(size_t floats) const { return {space, offset + floats}; }
  bool operator==(Location other) const {
    return space == other.space && offset == other.offset;
  }
};

// A vector in planned memory.
struct Placed {
  Location at;
  int size = 0;

  Placed Part(Range range) const { return {at + range.begin, range.size()}; }
};

// One worker's view of memory. It has a column for each of several streams, or
// for each of several steps of one, and most often just one.
struct Frame {
  std::array<float*, kSpaces> spaces{};      // Of the first column.
  std::array<ptrdiff_t, kSpaces> strides{};  // From one column to the next.
  int columns = 1;                           // At most kMaxColumns.
  uint8_t* scratch = nullptr;                // For the inputs of products.
  EpochLock* lock = nullptr;
  int worker = 0;
  Sweep sweep = Sweep::kForwards;
  GpuSession* gpu = nullptr;

  float*& start(Space space) { return spaces[static_cast<int>(space)]; }
  ptrdiff_t stride(Location at) const {
    return strides[static_cast<int>(at.space)];
  }

  float* operator[](Location at) const {
    return spaces[static_cast<int>(at.space)] + at.offset;
  }
  float* InColumn(Location at, int column) const {
    return (*this)[at] + column * stride(at);
  }

  // Moves on by some columns.
  void Advance(ptrdiff_t count) {
    for (int i = 0; i < kSpaces; ++i) spaces[i] += count * strides[i];
  }
};

// It changes nothing but the memory of its frame, and cannot fail, except as
// `Frame::gpu` records.
using Task = std::function<void(const Frame& frame)>;

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_RUN_TASK_H_
