#include "tests/support/cuda/sparse_mma.h"

#include "absl/base/casts.h"
#include "sparse_matmul/numerics/float16_types.h"

namespace sparse_matmul::internal::emulation {
namespace {

// A float holds every element of every type exactly.
struct Matrices {
  // For each row and chunk of four columns: the kept elements, and the two
  // 2-bit indices that place them.
  float a[16][16][2];
  uint32_t indices[16][16];
  float b[64][8];
};

// Element `i` of a fragment, counted from the low end of its first register.
float Element(DType type, const std::array<uint32_t, 4>& fragment, int i) {
  if (type == DType::kInt8) {
    return static_cast<int8_t>(fragment[i / 4] >> (i % 4 * 8));
  }
  const auto bits = static_cast<uint16_t>(fragment[i / 2] >> (i % 2 * 16));
  return type == DType::kFloat16
             ? static_cast<float>(csrblocksparse::fp16(bits))
             : static_cast<float>(csrblocksparse::bfloat16(bits));
}

void Gather16832(DType type, int selector, int group, int thread,
                 const MmaOperands& lane, Matrices& m) {
  for (int i = 0; i < 8; ++i) {
    const int row = i < 2 || (4 <= i && i < 6) ? group : group + 8;
    const int first_column = i < 4 ? thread * 4 : thread * 4 + 16;
    m.a[row][first_column / 4][i % 2] = Element(type, lane.a, i);
    m.b[thread * 2 + i % 2 + i / 2 * 8][group] = Element(type, lane.b, i);
  }
  // The selector picks a pair of threads in each group. The first covers
  // columns 0 to 15 and the second the rest, of both the group's rows.
  if (thread / 2 != selector) return;
  for (int nibble = 0; nibble < 8; ++nibble) {
    m.indices[nibble < 4 ? group : group + 8][thread % 2 * 4 + nibble % 4] =
        lane.metadata >> (nibble * 4) & 15;
  }
}

void Gather16864(int group, int thread, const MmaOperands& lane, Matrices& m) {
  for (int i = 0; i < 16; ++i) {
    const int row = i < 4 || (8 <= i && i < 12) ? group : group + 8;
    const int first_column = i < 8 ? thread * 8 : thread * 8 + 32;
    m.a[row][first_column / 4 + i % 4 / 2][i % 2] =
        Element(DType::kInt8, lane.a, i);
    m.b[thread * 4 + i % 4 + i / 4 * 16][group] =
        Element(DType::kInt8, lane.b, i);
  }
  // A thread covers 32 columns of one row. Odd ones have the lower row.
  for (int nibble = 0; nibble < 8; ++nibble) {
    m.indices[thread % 2 == 0 ? group : group + 8][thread / 2 * 8 + nibble] =
        lane.metadata >> (nibble * 4) & 15;
  }
}

// The products of one instruction sum to under 2^24 for int8, which is exact.
float Dot(const Matrices& m, int chunks, int row, int column) {
  float sum = 0;
  for (int chunk = 0; chunk < chunks; ++chunk) {
    const uint32_t indices = m.indices[row][chunk];
    sum += m.a[row][chunk][0] * m.b[chunk * 4 + indices % 4][column];
    sum += m.a[row][chunk][1] * m.b[chunk * 4 + indices / 4][column];
  }
  return sum;
}

}  // namespace

bool RunSparseMma(DType type, int selector, WarpOperands& warp) {
  const bool integer = type == DType::kInt8;
  if (selector < 0 || selector > (integer ? 0 : 1)) return false;
  Matrices m;
  for (int lane = 0; lane < 32; ++lane) {
    if (integer) {
      Gather16864(lane >> 2, lane % 4, warp[lane], m);
    } else {
      Gather16832(type, selector, lane >> 2, lane % 4, warp[lane], m);
    }
  }
  const int chunks = integer ? 16 : 8;
  for (const auto& row : m.indices) {
    for (int chunk = 0; chunk < chunks; ++chunk) {
      if (row[chunk] % 4 >= row[chunk] / 4) return false;
    }
  }
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < 4; ++i) {
      const int row = i < 2 ? lane >> 2 : (lane >> 2) + 8;
      const float sum = Dot(m, chunks, row, lane % 4 * 2 + (i & 1));
      uint32_t& c = warp[lane].c[i];
      c = integer ? c + static_cast<int32_t>(sum)
                  : absl::bit_cast<uint32_t>(absl::bit_cast<float>(c) + sum);
    }
  }
  return true;
}

}  // namespace sparse_matmul::internal::emulation
