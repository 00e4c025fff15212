#include "sparse_matmul/internal/gates.h"

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "numerics/kernels/kernel_table.h"

namespace sparse_matmul::internal {
namespace {

// Free of branches and wider types, so that it vectorises on any CPU.
template <typename Int>
Int SaturatingAdd(Int a, Int b) {
  using Unsigned = std::make_unsigned_t<Int>;
  using Limits = std::numeric_limits<Int>;
  const auto sum =
      static_cast<Int>(static_cast<Unsigned>(a) + static_cast<Unsigned>(b));
  const auto bound = static_cast<Int>((a >> Limits::digits) ^ Limits::max());
  return ((a ^ sum) & (b ^ sum)) < 0 ? bound : sum;
}

template <typename T>
void Add(const void* a, const void* b, int count, void* out) {
  for (int i = 0; i < count; ++i) {
    const T x = static_cast<const T*>(a)[i];
    const T y = static_cast<const T*>(b)[i];
    if constexpr (std::is_integral_v<T>) {
      static_cast<T*>(out)[i] = SaturatingAdd(x, y);
    } else {
      static_cast<T*>(out)[i] =
          static_cast<T>(static_cast<float>(x) + static_cast<float>(y));
    }
  }
}

}  // namespace

GateKernel ActiveGruKernel() { return ActiveKernelsOrDie().gru_gates; }

void AddVectors(ElementType type, const void* a, const void* b, int count,
                void* out) {
  switch (type) {
    case ElementType::kFloat32:
      return Add<float>(a, b, count, out);
    case ElementType::kBfloat16:
      return Add<csrblocksparse::bfloat16>(a, b, count, out);
    case ElementType::kFloat16:
      return Add<csrblocksparse::fp16>(a, b, count, out);
    case ElementType::kFixed16:
      return Add<int16_t>(a, b, count, out);
    case ElementType::kInt8:
    case ElementType::kInt8x16:
      return Add<int8_t>(a, b, count, out);
    case ElementType::kFixed32:
      return Add<int32_t>(a, b, count, out);
  }
}

}  // namespace sparse_matmul::internal
