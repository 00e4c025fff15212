// A 2:4 sparse matrix on an NVIDIA GPU, packed and uploaded once. Every build
// has this header, and it needs none of CUDA's. See docs/products.md.

#ifndef SPARSE_MATMUL_NUMERICS_CUDA_NM_MATRIX_H_
#define SPARSE_MATMUL_NUMERICS_CUDA_NM_MATRIX_H_

#include <cstdint>
#include <limits>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/numerics/tensor.h"

struct CUstream_st;

namespace sparse_matmul {
namespace internal {
class GpuMatrix;
class HostProduct;
}  // namespace internal

// The same type as cudaStream_t.
using CudaStream = CUstream_st*;

// A matrix in host memory, which is read only during `Create`.
struct CudaNmWeights {
  // kFloat16, kBfloat16 or kInt8.
  DType type = DType::kBfloat16;
  int rows = 0;
  // Of the dense matrix. A multiple of 4.
  int cols = 0;
  // The cols / 2 kept values of each row in turn.
  const void* values = nullptr;
  // ceil(cols / 16) words for each row. A group of four columns that keeps
  // a < b has the nibble `a | b << 2`, and a word's first group is its lowest.
  // Nibbles past `cols` are ignored.
  const uint16_t* metadata = nullptr;
  // One for each row, or null for zeros.
  const float* bias = nullptr;
  // For kInt8 only: one for each row, or null for ones.
  const float* row_scales = nullptr;
};

// One product. Each column is contiguous, so to a row-major framework the input
// is [batch, cols] and the output is [batch, rows]. They must not overlap.
struct CudaNmProduct {
  int batch = 1;
  // Of the matrix's type. It is read fastest if each column starts at a
  // multiple of 16 bytes.
  const void* input = nullptr;
  // Elements from one column to the next, or 0 for `cols`.
  int64_t input_stride = 0;
  void* output = nullptr;
  // Elements from one column to the next, or 0 for `rows`.
  int64_t output_stride = 0;
  // kFloat32, or kFloat16 or kBfloat16, rounded once to nearest even.
  DType output_type = DType::kFloat32;
  // Makes negative results zero. A NaN stays NaN.
  bool relu = false;
  // For a kInt8 matrix only: one for each column, or null for ones.
  const float* column_scales = nullptr;
};

// Copies share the device's memory, which is freed with the last of them.
class CudaNmMatrix {
 public:
  // Packs `weights` onto the calling thread's current device, and waits until
  // they are there. Any batch works, but a small `largest_batch` saves the
  // second copy that large products on sm_90 use.
  //
  //   Unimplemented       The library was built without SPARSE_MATMUL_CUDA
  //   Unavailable         There is no GPU, or no driver that is new enough
  //   FailedPrecondition  The GPU is older than sm_80
  //   InvalidArgument     The weights break a rule above
  //   ResourceExhausted   The GPU is out of memory
  //   Internal            Any other error from CUDA
  SPARSE_MATMUL_EXPORT static absl::StatusOr<CudaNmMatrix> Create(
      const CudaNmWeights& weights,
      int largest_batch = std::numeric_limits<int>::max());

  // Queues a product, whose pointers are all to device memory, on `stream`.
  //
  //   16-bit: output = sum + bias, summed in float32
  //   int8:   output = float(sum) * (row_scale * column_scale) + bias, summed
  //           modulo 2^32, with each float operation rounded by itself
  //
  // It neither allocates nor waits, so a CUDA graph can capture it. It writes
  // only the output, so any number of threads and streams may use one matrix at
  // once. The same call on the same GPU always gives the same bits. The matrix
  // must outlive the work, and any graph that holds it.
  SPARSE_MATMUL_EXPORT absl::Status Multiply(const CudaNmProduct& product,
                                             CudaStream stream) const;

  DType type() const { return type_; }
  int rows() const { return rows_; }
  int cols() const { return cols_; }

 private:
  friend class internal::HostProduct;

  CudaNmMatrix() = default;

  std::shared_ptr<const internal::GpuMatrix> matrix_;
  DType type_ = DType::kBfloat16;
  int rows_ = 0;
  int cols_ = 0;
};

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_NUMERICS_CUDA_NM_MATRIX_H_
