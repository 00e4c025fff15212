// What one worker does in one step: a list of tasks over planned memory.

#ifndef LAYERS_MODEL_TASK_H_
#define LAYERS_MODEL_TASK_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "layers/packed_rows.h"
#include "threading/epoch_lock.h"

namespace sparse_matmul::internal {

enum class Space : uint8_t {
  kInput,    // The caller's buffer. Read only.
  kShared,   // Each float is written by one worker, once in a step.
  kPrivate,  // Every worker has its own, laid out alike.
};
inline constexpr int kSpaces = 3;

// Where a vector starts, in floats. Plans hold these and not pointers, so that
// streams can share them.
struct Location {
  Space space = Space::kPrivate;
  size_t offset = 0;

  Location operator+(size_t floats) const { return {space, offset + floats}; }
};

// One worker's view of one stream.
struct Frame {
  std::array<float*, kSpaces> spaces{};
  // For fixed16 products, each as long as the plan says.
  int16_t* quantized = nullptr;
  int32_t* sums = nullptr;
  EpochLock* lock = nullptr;
  int worker = 0;
  Sweep sweep = Sweep::kForwards;

  float* operator[](Location at) const {
    return spaces[static_cast<int>(at.space)] + at.offset;
  }
};

class Task {
 public:
  virtual ~Task() = default;
  virtual void Run(const Frame& frame) const = 0;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_TASK_H_
