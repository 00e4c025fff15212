#include "layers/model/run/box_copy.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace sparse_matmul::internal {
namespace {

using Axis = Box::Axis;

// Every target has registers of this size. They also keep the bits of a NaN.
constexpr ptrdiff_t kWidth = 4;
using Vector = float __attribute__((vector_size(kWidth * sizeof(float))));

Vector Load(const float* from) {
  Vector v;
  std::memcpy(&v, from, sizeof(v));
  return v;
}

void Store(Vector v, float* to) { std::memcpy(to, &v, sizeof(v)); }

// Calls `body(first)` for pieces of `kStep`, of which the last may overlap.
template <ptrdiff_t kStep, typename Body>
void InPieces(ptrdiff_t size, Body body) {
  for (ptrdiff_t i = 0; i < size - kStep; i += kStep) body(i);
  body(size - kStep);
}

// Each of these does the two innermost axes.

void CopyLongRows(Axis a, Axis b, const float* from, float* to) {
  for (ptrdiff_t j = 0; j < b.size; ++j)
    std::memcpy(to + j * b.to, from + j * b.from, a.size * sizeof(float));
}

template <ptrdiff_t kStep>
void CopyRows(Axis a, Axis b, const float* from, float* to) {
  for (ptrdiff_t j = 0; j < b.size; ++j) {
    InPieces<kStep>(a.size, [&](ptrdiff_t i) {
      std::memcpy(to + j * b.to + i, from + j * b.from + i,
                  kStep * sizeof(float));
    });
  }
}

void FillRows(Axis a, Axis b, const float* from, float* to) {
  for (ptrdiff_t j = 0; j < b.size; ++j) {
    const float x = from[j * b.from];
    InPieces<kWidth>(a.size, [&](ptrdiff_t i) {
      Store(Vector{x, x, x, x}, to + j * b.to + i);
    });
  }
}

// The result is contiguous along `a`, and the source along `b`.
void Transpose(Axis a, Axis b, const float* from, float* to) {
  InPieces<kWidth>(b.size, [&](ptrdiff_t j) {
    InPieces<kWidth>(a.size, [&](ptrdiff_t i) {
      Vector v[kWidth];
      for (ptrdiff_t k = 0; k < kWidth; ++k)
        v[k] = Load(from + (i + k) * a.from + j);
      for (int round = 0; round < 2; ++round) {
        const Vector mixed[] = {{v[0][0], v[2][0], v[0][1], v[2][1]},
                                {v[0][2], v[2][2], v[0][3], v[2][3]},
                                {v[1][0], v[3][0], v[1][1], v[3][1]},
                                {v[1][2], v[3][2], v[1][3], v[3][3]}};
        for (int k = 0; k < kWidth; ++k) v[k] = mixed[k];
      }
      for (ptrdiff_t k = 0; k < kWidth; ++k)
        Store(v[k], to + (j + k) * b.to + i);
    });
  });
}

void CopyEach(Axis a, Axis b, const float* from, float* to) {
  for (ptrdiff_t j = 0; j < b.size; ++j) {
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < a.size; ++i)
      to[j * b.to + i * a.to] = from[j * b.from + i * a.from];
  }
}

template <void (*kPlane)(Axis, Axis, const float*, float*)>
void ByPlanes(const BoxCopy::Axes& axes, const float* from, float* to) {
  const auto [a, b, c, d] = axes;
  for (ptrdiff_t l = 0; l < d.size; ++l) {
    for (ptrdiff_t k = 0; k < c.size; ++k)
      kPlane(a, b, from + k * c.from + l * d.from, to + k * c.to + l * d.to);
  }
}

}  // namespace

BoxCopy::BoxCopy(const Box& box) : axes_(box.axes), copy_(ByPlanes<CopyEach>) {
  constexpr int kLongRow = 128;
  // Moves the first of the later axes that fits to `place`.
  const auto bring = [&](int place, auto fits) {
    Axis* const first = &axes_[place];
    Axis* const end = axes_.data() + axes_.size();
    Axis* const found = std::find_if(first, end, fits);
    if (found != end) std::rotate(first, found, found + 1);
    return found != end;
  };
  const Axis& inner = axes_[0];
  if (bring(0, [](Axis axis) { return axis.to == 1 && axis.size >= kWidth; })) {
    if (inner.from == 0) {
      copy_ = ByPlanes<FillRows>;
    } else if (inner.from == 1) {
      copy_ = inner.size >= kLongRow     ? ByPlanes<CopyLongRows>
              : inner.size >= 4 * kWidth ? ByPlanes<CopyRows<4 * kWidth>>
                                         : ByPlanes<CopyRows<kWidth>>;
    } else if (bring(1, [](Axis axis) {
                 return axis.from == 1 && axis.size >= kWidth;
               })) {
      copy_ = ByPlanes<Transpose>;
    }
  } else {
    bring(0, [](Axis axis) { return axis.size >= 2 * kWidth; });
  }
}

}  // namespace sparse_matmul::internal
