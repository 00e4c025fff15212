#include "layers/model/run/rings.h"

#include <algorithm>
#include <cmath>

namespace sparse_matmul::internal {

Rings::Rings(const StagedGraph& staged, int block, int streams)
    : staged_(&staged), circles_(staged.rings.size()), tainted_(streams) {
  for (const RingView& view : staged.ring_views) {
    int& mirrored = circles_[view.ring].mirrored;
    mirrored = std::max(mirrored, view.oldest - view.newest + block - 1);
  }
  for (size_t i = 0; i < circles_.size(); ++i) {
    Circle& circle = circles_[i];
    circle.start = floats_;
    circle.frame = staged.rings[i].frame;
    circle.slots = staged.rings[i].length + block;
    const size_t floats =
        StrideFor(circle.frame * (circle.slots + circle.mirrored));
    circle.stream_floats = static_cast<int>(floats);
    floats_ += floats * streams;
  }
}

void Rings::Aim(int steps, Origin* views) {
  steps_ = steps;
  for (const RingView& view : staged_->ring_views) {
    const Circle& circle = circles_[view.ring];
    *views++ = {
        Aged(circle, 0, view.oldest),
        steps > 1 ? static_cast<int>(circle.frame) : circle.stream_floats};
  }
  for (Circle& circle : circles_) {
    circle.head = circle.next;
    circle.next += steps;
    if (circle.next >= circle.slots) circle.next -= circle.slots;
  }
}

void Rings::Mirror(int ring, int first, int columns) const {
  const Circle& circle = circles_[ring];
  if (steps_ > 1)
    return Mirror(circle, 0, circle.head + first,
                  circle.head + first + columns);
  for (int stream = first; stream < first + columns; ++stream)
    Mirror(circle, stream, circle.head, circle.head + 1);
}

void Rings::Mirror(const Circle& circle, int stream, int begin, int end) const {
  const auto repeat = [&](int first, int last, int shift) {
    if (first >= last) return;
    std::copy(Slot(circle, stream, first), Slot(circle, stream, last),
              Slot(circle, stream, first + shift));
  };
  repeat(begin, std::min(end, circle.mirrored), circle.slots);
  repeat(std::max(begin, circle.slots), end, -circle.slots);
}

bool Rings::Review(int stream, const KernelTable& kernels) {
  int& tainted = tainted_[stream];
  for (size_t i = 0; i < circles_.size(); ++i) {
    const Circle& circle = circles_[i];
    const auto is_finite = [&](int step, int count) {
      return std::isfinite(
          kernels.max_magnitude(Slot(circle, stream, circle.head + step),
                                static_cast<int>(count * circle.frame)));
    };
    if (is_finite(0, steps_)) continue;
    int last = steps_ - 1;
    while (is_finite(last, 1)) --last;
    tainted = std::max(tainted, last + staged_->rings[i].length);
  }
  if (tainted == 0) return true;
  tainted = std::max(tainted - steps_, 0);
  return false;
}

void Rings::Save(int stream, float* state) const {
  for (size_t i = 0; i < circles_.size(); ++i) {
    const Ring& ring = staged_->rings[i];
    const int32_t* place = ring.places.data();
    for (int age = 1; age <= ring.length; ++age) {
      const float* const frame = Aged(circles_[i], stream, age);
      for (int k = 0; k < ring.frame; ++k) state[*place++] = frame[k];
    }
  }
}

void Rings::Restore(int stream, const float* state) {
  for (size_t i = 0; i < circles_.size(); ++i) {
    const Ring& ring = staged_->rings[i];
    const int32_t* place = ring.places.data();
    for (int age = 1; age <= ring.length; ++age) {
      float* const frame = Aged(circles_[i], stream, age);
      for (int k = 0; k < ring.frame; ++k) frame[k] = state[*place++];
    }
    Mirror(circles_[i], stream, 0, circles_[i].slots);
  }
  tainted_[stream] = 0;
}

void Rings::CopyFrom(const Rings& other) {
  for (int stream = 0; stream < static_cast<int>(tainted_.size()); ++stream) {
    for (size_t i = 0; i < circles_.size(); ++i) {
      const Circle& circle = circles_[i];
      for (int age = 1; age <= staged_->rings[i].length; ++age) {
        std::copy_n(other.Aged(other.circles_[i], stream, age), circle.frame,
                    Aged(circle, stream, age));
      }
      Mirror(circle, stream, 0, circle.slots);
    }
    tainted_[stream] = other.tainted_[stream];
  }
}

}  // namespace sparse_matmul::internal
