// The kernels for numerics/functions.h.

#ifndef NUMERICS_KERNELS_GENERIC_ELEMENTWISE_H_
#define NUMERICS_KERNELS_GENERIC_ELEMENTWISE_H_

#include "numerics/kernels/generic/interleaved.h"
#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/scaling.h"
#include "numerics/kernels/generic/trigonometry.h"
#include "numerics/kernels/generic/vector_math.h"

namespace sparse_matmul::internal {

template <typename Isa>
class Elementwise {
 public:
  template <UnaryFunction kFunction>
  static void Map(const float* in, int count, float alpha, float beta,
                  float* out) {
    ptrdiff_t done = 0;
    if constexpr (Isa::kChains > 1 && IsLongChain(kFunction)) {
      using W = VectorMath<Interleaved<Isa, Isa::kChains>>;
      for (; done + W::kWords <= count; done += W::kWords) {
        W::Write(ApplyLong<W, kFunction>(W::Read(in + done), alpha),
                 out + done);
      }
    }
    V::ForEachVector(done, count, [&](ptrdiff_t i, int n) SM_INLINED {
      V::Store(Apply<kFunction>(V::Load(in + i, n), alpha, beta), out + i, n);
    });
  }

  template <BinaryFunction kFunction>
  static void Combine(BinaryOperand a, BinaryOperand b, Extent extent,
                      float* out) {
    const auto with = [&](auto lone_a, auto lone_b) SM_INLINED {
      for (ptrdiff_t row = 0; row < extent.rows; ++row) {
        const BinaryOperand x = {a.values + row * a.stride, lone_a};
        const BinaryOperand y = {b.values + row * b.stride, lone_b};
        V::ForEachVector(0, extent.count, [&](ptrdiff_t i, int n) SM_INLINED {
          V::Store(Apply<kFunction>(Load(x, i, n), Load(y, i, n)),
                   out + row * extent.stride + i, n);
        });
      }
    };
    // Only arithmetic is so quick that a branch for each vector would show.
    if constexpr (kFunction <= BinaryFunction::kMultiply) {
      if (!a.lone && !b.lone) return with(std::false_type(), std::false_type());
    }
    with(a.lone, b.lone);
  }

  static void Copy(BinaryOperand from, Extent extent, float* out) {
    const ptrdiff_t last = extent.count - V::kWords;
    for (int row = 0; row < extent.rows; ++row) {
      if (last < 0) {
        V::Store(Load(from, 0, extent.count), out, extent.count);
      } else {
        for (ptrdiff_t i = 0; i < last; i += V::kWords)
          V::Store(Load(from, i, V::kWords), out + i, V::kWords);
        V::Store(Load(from, last, V::kWords), out + last, V::kWords);
      }
      if (row + 1 == extent.rows) return;
      from.values += from.stride;
      out += extent.stride;
    }
  }

  static void Where(BinaryOperand condition, BinaryOperand yes,
                    BinaryOperand no, int count, float* out) {
    V::ForEachVector(0, count, [&](ptrdiff_t i, int n) SM_INLINED {
      V::Store(V::IfLess(V::Splat(0.0F), Load(condition, i, n), Load(yes, i, n),
                         Load(no, i, n)),
               out + i, n);
    });
  }

  static void AddColumns(const float* columns, int width, const float* bias,
                         BinaryOperand inputs, Extent extent, float* out) {
    const ptrdiff_t count = extent.count;
    V::ForEachVector(0, count, [&](ptrdiff_t i, int n) SM_INLINED {
      const Floats start = V::Load(bias + i, n);
      const Floats first = V::Load(columns + i, n);
      for (ptrdiff_t row = 0; row < extent.rows; ++row) {
        const float* const input = inputs.values + row * inputs.stride;
        Floats sum = V::Add(start, V::Multiply(first, V::Splat(input[0])));
        for (ptrdiff_t c = 1; c < width; ++c) {
          sum = V::Add(sum, V::Multiply(V::Load(columns + c * count + i, n),
                                        V::Splat(input[c])));
        }
        V::Store(sum, out + row * extent.stride + i, n);
      }
    });
  }

  static void AddProducts(const float* a, const float* b, int count,
                          float* sums) {
    V::ForEachVector(0, count, [&](ptrdiff_t i, int n) SM_INLINED {
      const Floats product = V::Multiply(V::Load(a + i, n), V::Load(b + i, n));
      V::Store(V::Add(V::Load(sums + i, n), product), sums + i, n);
    });
  }

  // Each stage covers every run, so that their long chains overlap.
  static void Sample(const float* logits, const float* uniforms, int run,
                     int count, float* scratch, float* out) {
    Reduce<Reduction::kMax>(logits, run, count, out);
    for (ptrdiff_t r = 0; r < count; ++r) {
      V::ForEachVector(
          r * run, (r + 1) * run, [&](ptrdiff_t i, int n) SM_INLINED {
            const Floats below =
                V::Subtract(V::Load(logits + i, n), V::Splat(out[r]));
            V::Store(V::Exp(below), scratch + i, n);
          });
    }
    for (int r = 0; r < count; ++r, scratch += run) {
      float total = 0;
      for (int i = 0; i < run; ++i) scratch[i] = total += scratch[i];
      const float threshold = uniforms[r] * total;
      int index = 0;
      for (int i = 0; i + 1 < run; ++i) index += scratch[i] < threshold ? 1 : 0;
      out[r] = static_cast<float>(index) + 0 * threshold;  // Keeps a NaN.
    }
  }

  // Element i of a run goes to word i % 8, and the words are combined last. An
  // ISA with wider vectors must keep that order.
  template <Reduction kFunction>
  static void Reduce(const float* in, int run, int count, float* out) {
    constexpr bool kMax = kFunction == Reduction::kMax;
    constexpr auto kStep = kMax ? BinaryFunction::kMax : BinaryFunction::kAdd;
    const int whole = run - run % kWordsInVector;
    for (int r = 0; r < count; ++r, in += run) {
      Floats words = V::Splat(kMax ? -V::kInfinity : 0);
      for (int i = 0; i < whole; i += kWordsInVector) {
        words = Apply<kStep>(words, V::Load(in + i, kWordsInVector));
      }
      float result = words[0];
      if (whole > 0) {
        for (int i = 1; i < kWordsInVector; ++i)
          result = Fold<kMax>(result, words[i]);
      }
      for (int i = whole; i < run; ++i) result = Fold<kMax>(result, in[i]);
      out[r] = kFunction == Reduction::kMean ? result / static_cast<float>(run)
                                             : result;
    }
  }

  // NaN is rare, so one pass over all the runs looks for it.
  static void ReduceToMaximum(const float* in, int run, int count, float* out) {
    Reduce<Reduction::kMax>(in, run, count, out);
    if (!HasNan(in, run * count)) return;
    for (int r = 0; r < count; ++r, in += run) {
      if (HasNan(in, run)) out[r] = std::numeric_limits<float>::quiet_NaN();
    }
  }

 private:
  using V = VectorMath<Isa>;
  using Floats = typename Isa::Floats;

  // The common ones.
  static constexpr bool IsLongChain(UnaryFunction function) {
    return function == UnaryFunction::kSigmoid ||
           function == UnaryFunction::kTanh ||
           function == UnaryFunction::kExp || function == UnaryFunction::kElu ||
           function == UnaryFunction::kErf ||
           function == UnaryFunction::kSoftplus;
  }

  static bool HasNan(const float* values, int count) {
    return absl::bit_cast<int32_t>(Scaling<Isa>::MaxMagnitude(values, count)) >
           absl::bit_cast<int32_t>(V::kInfinity);
  }

  // `yes`, or `no` where `x` is NaN.
  static SM_INLINE Floats IfNumber(Floats x, Floats yes, Floats no) {
    return V::IfLess(V::Splat(-1.0F), V::Abs(x), yes, no);
  }

  static SM_INLINE Floats IsLessOrEqual(Floats a, Floats b) {
    const Floats zero = V::Splat(0.0F);
    const Floats ordered = IfNumber(a, IfNumber(b, V::Splat(1.0F), zero), zero);
    return V::IfLess(b, a, zero, ordered);
  }

  static SM_INLINE Floats Load(BinaryOperand operand, ptrdiff_t at, int count) {
    return operand.lone ? V::Splat(*operand.values)
                        : V::Load(operand.values + at, count);
  }

  template <bool kMax>
  static SM_INLINE float Fold(float a, float b) {
    return kMax ? std::max(a, b) : a + b;
  }

  template <UnaryFunction kFunction>
  static SM_INLINE Floats Apply(Floats x, [[maybe_unused]] float alpha,
                                [[maybe_unused]] float beta) {
    [[maybe_unused]] const Floats zero = V::Splat(0.0F);
    if constexpr (IsLongChain(kFunction)) {
      return ApplyLong<V, kFunction>(x, alpha);
    } else if constexpr (kFunction == UnaryFunction::kRelu) {
      return V::Max(zero, x);
    } else if constexpr (kFunction == UnaryFunction::kLeakyRelu) {
      return V::IfLess(zero, x, x, V::Multiply(V::Splat(alpha), x));
    } else if constexpr (kFunction == UnaryFunction::kClip) {
      return V::Clamp(x, alpha, beta);
    } else if constexpr (kFunction == UnaryFunction::kAbs) {
      return V::Abs(x);
    } else if constexpr (kFunction == UnaryFunction::kSqrt) {
      return V::Sqrt(x);
    } else if constexpr (kFunction == UnaryFunction::kLog) {
      return V::Log(x);
    } else if constexpr (kFunction == UnaryFunction::kTruncate) {
      return V::Truncate(x);
    } else if constexpr (kFunction == UnaryFunction::kSin) {
      return Trigonometry<Isa>::Sin(x);
    } else if constexpr (kFunction == UnaryFunction::kCos) {
      return Trigonometry<Isa>::Cos(x);
    } else {
      static_assert(kFunction == UnaryFunction::kAtan);
      return Trigonometry<Isa>::Atan(x);
    }
  }

  template <typename W, UnaryFunction kFunction>
  static SM_INLINE typename W::Floats ApplyLong(typename W::Floats x,
                                                [[maybe_unused]] float alpha) {
    if constexpr (kFunction == UnaryFunction::kElu) {
      return W::IfLess(
          W::Splat(0.0F), x, x,
          W::Multiply(W::Splat(alpha), W::Subtract(W::Exp(x), W::Splat(1.0F))));
    } else if constexpr (kFunction == UnaryFunction::kSigmoid) {
      return W::Sigmoid(x);
    } else if constexpr (kFunction == UnaryFunction::kTanh) {
      return W::Tanh(x);
    } else if constexpr (kFunction == UnaryFunction::kSoftplus) {
      return W::Softplus(x);
    } else if constexpr (kFunction == UnaryFunction::kErf) {
      return W::Erf(x);
    } else {
      return W::Exp(x);
    }
  }

  template <BinaryFunction kFunction>
  static SM_INLINE Floats Apply(Floats a, Floats b) {
    switch (kFunction) {
      case BinaryFunction::kAdd:
        return V::Add(a, b);
      case BinaryFunction::kSubtract:
        return V::Subtract(a, b);
      case BinaryFunction::kMultiply:
        return V::Multiply(a, b);
      case BinaryFunction::kDivide:
        return V::Divide(a, b);
      case BinaryFunction::kPower:
        return V::Power(a, b);
      case BinaryFunction::kMin:
        return V::Min(b, a);
      case BinaryFunction::kMax:
        return V::Max(b, a);
      case BinaryFunction::kMinimum:
        return IfNumber(b, V::Min(b, a), b);
      case BinaryFunction::kMaximum:
        return IfNumber(b, V::Max(b, a), b);
      case BinaryFunction::kLess:
        return V::IfLess(a, b, V::Splat(1.0F), V::Splat(0.0F));
      case BinaryFunction::kLessOrEqual:
        return IsLessOrEqual(a, b);
      case BinaryFunction::kEqual:
        return V::IfLess(a, b, V::Splat(0.0F), IsLessOrEqual(a, b));
    }
    return a;
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_ELEMENTWISE_H_
