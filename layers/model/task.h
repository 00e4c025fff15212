// What one worker does in one step: a list of tasks over planned memory.

#ifndef LAYERS_MODEL_TASK_H_
#define LAYERS_MODEL_TASK_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "layers/packed_rows.h"
#include "threading/epoch_lock.h"

namespace sparse_matmul::internal {

enum class Space : uint8_t {
  kInput,     // The caller's buffer. Read only.
  kConstant,  // Part of the plan. Read only.
  kShared,    // Each float is written by one worker, once in a step.
  kPrivate,   // Every worker has its own, laid out alike.
};
inline constexpr int kSpaces = 4;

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
};

// One worker's view of one stream.
struct Frame {
  std::array<float*, kSpaces> spaces{};
  int16_t* quantized = nullptr;  // For the inputs of fixed16 products.
  EpochLock* lock = nullptr;
  int worker = 0;
  Sweep sweep = Sweep::kForwards;

  float*& start(Space space) { return spaces[static_cast<int>(space)]; }

  float* operator[](Location at) const {
    return spaces[static_cast<int>(at.space)] + at.offset;
  }
};

// It changes nothing but the memory of its frame, and cannot fail.
using Task = std::function<void(const Frame& frame)>;

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_TASK_H_
