// A 2:4 sparse matrix that is packed once and multiplied many times.
// docs/products.md is the manual, and nm_spmm.h makes the metadata.

#ifndef SPARSE_MATMUL_LAYERS_NM_MATRIX_H_
#define SPARSE_MATMUL_LAYERS_NM_MATRIX_H_

#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "sparse_matmul/device.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul {

class WorkerPool;

namespace internal {
class NmEngine;
}  // namespace internal

// Where a 2:4 product runs. Its bits do not depend on the threads.
struct NmPlacement {
  Device device = Device::kCpu;
  // For the CPU, these three are as in StreamOptions.
  int threads = 1;
  bool exact_threads = false;
  const WorkerPool* pool = nullptr;
};

struct NmMatrixOptions : NmPlacement {
  // If set, `Multiply` takes no other type. A GPU can then use its float16 or
  // int8 instructions, where otherwise it splits both sides into bfloat16.
  std::optional<DType> input_type;
};

// Use it from one thread at a time.
class SPARSE_MATMUL_EXPORT NmMatrix {
 public:
  // `values` is [rows, cols / 2] of int8, int16, float16 or bfloat16, and
  // `metadata` is [rows, cols / 16]. Neither is read afterwards. The errors are
  // those of NmSpmm.
  static absl::StatusOr<NmMatrix> Create(const TensorView& values,
                                         const TensorView& metadata,
                                         const NmMatrixOptions& options = {});

  NmMatrix(NmMatrix&& other) noexcept;
  NmMatrix& operator=(NmMatrix&& other) noexcept;
  ~NmMatrix();

  // Maps [cols, n] to [rows, n], or [cols] to [rows], in host memory and at any
  // strides. The input has any of the four types. The output is float32 or
  // bfloat16, and overlaps neither the input nor itself. On the CPU, a call
  // that succeeds allocates nothing.
  absl::Status Multiply(const TensorView& input,
                        const MutableTensorView& output);

  int rows() const;
  int cols() const;

  // How many it uses, the caller's included.
  int threads() const;

 private:
  explicit NmMatrix(std::unique_ptr<internal::NmEngine> engine);

  std::unique_ptr<internal::NmEngine> engine_;
};

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_LAYERS_NM_MATRIX_H_
