#include "tools/benchmarks/read_bytes.h"

namespace sparse_matmul::internal {
namespace {

using Bytes16 [[gnu::vector_size(16)]] = uint8_t;

// Inlined, so that it takes on the caller's instruction set.
template <typename Vector>
[[gnu::always_inline]] inline void Read(const uint8_t* data, size_t size) {
  const auto* vectors = reinterpret_cast<const volatile Vector*>(data);
#pragma GCC unroll 8
  for (size_t i = 0; i < size / sizeof(Vector); ++i) {
    [[maybe_unused]] const Vector loaded = vectors[i];
  }
}

#ifdef __x86_64__

using Bytes32 [[gnu::vector_size(32)]] = uint8_t;
using Bytes64 [[gnu::vector_size(64)]] = uint8_t;

[[gnu::target("avx2")]] void ReadAvx2(const uint8_t* data, size_t size) {
  Read<Bytes32>(data, size);
}

[[gnu::target("avx512bw")]] void ReadAvx512(const uint8_t* data, size_t size) {
  Read<Bytes64>(data, size);
}

#endif

}  // namespace

void ReadBytes(const uint8_t* data, size_t size) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw")) return ReadAvx512(data, size);
  if (__builtin_cpu_supports("avx2")) return ReadAvx2(data, size);
#endif
  Read<Bytes16>(data, size);
}

}  // namespace sparse_matmul::internal
