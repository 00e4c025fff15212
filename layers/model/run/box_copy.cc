#include "layers/model/run/box_copy.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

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

template <ptrdiff_t kStep>
void CopyRows(Axis a, Axis b, const float* from, float* to) {
  for (ptrdiff_t j = 0; j < b.size; ++j) {
    InPieces<kStep>(a.size, [&](ptrdiff_t i) {
      std::memcpy(to + j * b.to + i, from + j * b.from + i,
                  kStep * sizeof(float));
    });
  }
}

// Takes every other float, such as the real parts of a spectrum.
void CopyAlternate(Axis a, Axis b, const float* from, float* to) {
  for (ptrdiff_t j = 0; j < b.size; ++j) {
    InPieces<kWidth>(a.size, [&](ptrdiff_t i) {
      const Vector low = Load(from + j * b.from + 2 * i);
      const Vector high = Load(from + j * b.from + 2 * i + 3);
      Store(Vector{low[0], low[2], high[1], high[3]}, to + j * b.to + i);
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

}  // namespace

BoxCopy::BoxCopy(const Box& box, CopyKernel kernel)
    : axes_(box.axes), kernel_(kernel), plane_(CopyEach) {
  constexpr int kLongRow = 16;
  // Moves the first of the later axes that fits to `place`.
  const auto bring = [&](int place, auto fits) {
    Axis* const first = &axes_[place];
    Axis* const end = axes_.data() + axes_.size();
    Axis* const found = std::find_if(first, end, fits);
    if (found != end) std::rotate(first, found, found + 1);
    return found != end;
  };
  const auto is_row = [](int Axis::*stride) {
    return [=](Axis axis) { return axis.*stride == 1 && axis.size >= kWidth; };
  };
  const Axis& inner = axes_[0];
  if (!bring(0, is_row(&Axis::to))) {
    bring(0, [](Axis axis) { return axis.size >= 2 * kWidth; });
  } else if (inner.from == 0 || inner.from == 1) {
    plane_ = inner.size >= kLongRow ? nullptr
             : inner.from == 0      ? FillRows
                                    : CopyRows<kWidth>;
  } else if (bring(1, is_row(&Axis::from))) {
    plane_ = Transpose;
  } else if (inner.from == 2) {
    plane_ = CopyAlternate;
  }
  if (plane_ == CopyEach && inner.to == 1 && inner.from == 1 && inner.size > 1)
    plane_ = CopyRows<2>;
}

void BoxCopy::operator()(const float* from, float* to, Axis columns) const {
  auto [a, b, c, d] = axes_;
  if (b.size == 1) std::swap(b, columns);
  for (ptrdiff_t m = 0; m < columns.size; ++m) {
    for (ptrdiff_t l = 0; l < d.size; ++l) {
      for (ptrdiff_t k = 0; k < c.size; ++k) {
        const float* source = from + k * c.from + l * d.from + m * columns.from;
        float* target = to + k * c.to + l * d.to + m * columns.to;
        if (plane_ != nullptr) {
          plane_(a, b, source, target);
        } else {
          kernel_({source, a.from == 0, b.from}, {a.size, b.size, b.to},
                  target);
        }
      }
    }
  }
}

}  // namespace sparse_matmul::internal
