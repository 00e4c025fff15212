// One worker's histories. Each is a circle of frames whose start is repeated
// past its end, so that every view is in one piece and no frame ever moves.

#ifndef LAYERS_MODEL_RUN_RINGS_H_
#define LAYERS_MODEL_RUN_RINGS_H_

#include <cstddef>

#include "layers/model/plan/stages.h"
#include "layers/model/run/task.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

class Rings {
 public:
  Rings() = default;
  // For up to `block` steps at once, or one of each stream. `staged` must
  // outlive this.
  Rings(const StagedGraph& staged, int block, int streams);

  bool empty() const { return circles_.empty(); }

  // It needs this many before anything below.
  size_t floats() const { return floats_; }
  void set_memory(float* memory) { memory_ = memory; }

  // Makes room for the frames of `steps`, and points each of `views` at them.
  void Aim(int steps, Origin* views);

  // To be called once these columns of a ring's first view are written.
  void Mirror(int ring, int first, int columns) const;

  // To be called once after each run. Returns whether `stream` held only finite
  // frames at the end of each of its steps.
  bool Review(int stream, const KernelTable& kernels);

  // These touch only the rings' places in `state`, which is a saved one.
  void Save(int stream, float* state) const;
  void Restore(int stream, const float* state);

  // `other` has the same graph and streams.
  void CopyFrom(const Rings& other);

 private:
  // Places and lengths count frames.
  struct Circle {
    size_t start = 0;       // In floats.
    int stream_floats = 0;  // From one stream to the next.
    ptrdiff_t frame = 0;    // Its floats.
    int slots = 0;
    int mirrored = 0;
    int head = 0;  // The first frame of the latest run.
    int next = 0;
  };

  float* Slot(const Circle& circle, ptrdiff_t stream, int slot) const {
    return memory_ + circle.start + stream * circle.stream_floats +
           slot * circle.frame;
  }
  // The frame that will have this age at the next step.
  float* Aged(const Circle& circle, int stream, int age) const {
    const int slot = circle.next - age;
    return Slot(circle, stream, slot < 0 ? slot + circle.slots : slot);
  }
  void Mirror(const Circle& circle, int stream, int begin, int end) const;

  const StagedGraph* staged_ = nullptr;
  AlignedVector<Circle> circles_;
  // By stream: for how many more steps it will hold a frame that is not finite.
  AlignedVector<int> tainted_;
  int steps_ = 1;  // Of the latest run.
  size_t floats_ = 0;
  float* memory_ = nullptr;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_RUN_RINGS_H_
