// Copies scattered floats into one vector.

#ifndef LAYERS_MODEL_GATHER_TASK_H_
#define LAYERS_MODEL_GATHER_TASK_H_

#include <array>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "layers/model/run/task.h"

namespace sparse_matmul::internal {

class GatherTask {
 public:
  // Element i of `output` comes from `sources[i]`.
  GatherTask(absl::Span<const Location> sources, Location output);

  void Run(const Frame& frame) const;

 private:
  struct Stretch {
    Location from;
    uint32_t to;
    uint32_t size;
  };

  struct Element {
    uint32_t from;
    uint32_t to;
  };

  Location output_;
  std::vector<Stretch> copies_;
  std::vector<Stretch> fills_;  // Each repeats one source.
  std::array<std::vector<Element>, kSpaces> elements_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GATHER_TASK_H_
