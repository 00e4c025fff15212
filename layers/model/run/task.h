// A piece of one worker's work, and the planned memory that it works on.

#ifndef LAYERS_MODEL_RUN_TASK_H_
#define LAYERS_MODEL_RUN_TASK_H_

#include <cstddef>
#include <cstdint>
#include <functional>

#include "layers/packed_rows.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"
#include "threading/epoch_lock.h"

namespace sparse_matmul::internal {

struct GpuSession;
class Rings;
class StackMemory;

// Numbers from kSpaces on are the views of rings, which are private too.
enum class Space : int {
  kInput,     // The caller's buffer. Read only.
  kConstant,  // Part of the plan. Read only.
  kShared,    // Each float is written by one worker, once in a step.
  kPrivate,   // Every worker has its own, laid out alike.
  // The last two as the step before left them, which is how states are carried
  // without a copy. Read only.
  kSharedBefore,
  kPrivateBefore,
  kBlock,  // Private, with all the columns of each value side by side.
};
inline constexpr int kSpaces = 7;

inline Space SpaceOfView(size_t view) {
  return static_cast<Space>(kSpaces + view);
}
inline bool IsView(Space space) { return static_cast<int>(space) >= kSpaces; }

// An odd number of cache lines, so that columns fall in different cache sets.
inline size_t StrideFor(size_t floats) {
  return WholeLines(floats) | kCacheLine / sizeof(float);
}

// Where a vector starts, in floats. Plans hold these and not pointers, so that
// streams can share them.
struct Location {
  Space space = Space::kPrivate;
  size_t offset = 0;
  int stride = 0;  // From one column to the next, in Space::kBlock.

  Location operator+(size_t floats) const {
    return {space, offset + floats, stride};
  }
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

// Where a space is, for the steps in hand.
struct Origin {
  float* start = nullptr;
  int stride = 0;  // From one column to the next.
};

// One worker's view of memory. It has a column for each of several streams, or
// for each of several steps of one, and most often just one.
struct Frame {
  const Origin* origins = nullptr;  // By space.
  int first = 0;                    // The columns that come before its own.
  int columns = 1;
  uint8_t* scratch = nullptr;  // For the inputs of products.
  const Rings* rings = nullptr;
  EpochLock* lock = nullptr;
  int worker = 0;
  Sweep sweep = Sweep::kForwards;
  GpuSession* gpu = nullptr;
  StackMemory* stack = nullptr;

  int stride(const Location& at) const {
    return origins[static_cast<int>(at.space)].stride + at.stride;
  }

  float* InColumn(const Location& at, ptrdiff_t column) const {
    return origins[static_cast<int>(at.space)].start + at.offset +
           (first + column) * stride(at);
  }
  float* operator[](const Location& at) const { return InColumn(at, 0); }

  // A row for each column.
  BinaryOperand Rows(const Placed& value) const {
    return {(*this)[value.at], value.size == 1, stride(value.at)};
  }
  template <typename Float>
  BySteps<Float> Steps(const Location& at) const {
    return {(*this)[at], stride(at)};
  }
  Extent ExtentOf(const Placed& value) const {
    return {value.size, columns, stride(value.at)};
  }
};

// It changes nothing but the memory of its frame, and cannot fail, except as
// `Frame::gpu` records.
using Task = std::function<void(const Frame& frame)>;

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_RUN_TASK_H_
