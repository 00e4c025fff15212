// Random 2:4 products, and their check against a dense float64 product.

#ifndef TESTS_NUMERICS_CUDA_PROBLEM_H_
#define TESTS_NUMERICS_CUDA_PROBLEM_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "numerics/cuda/gpu.h"
#include "sparse_matmul/numerics/cuda_nm_matrix.h"
#include "tests/support/tensors.h"

namespace sparse_matmul::internal {

inline constexpr DType kGpuTypes[] = {DType::kFloat16, DType::kBfloat16,
                                      DType::kInt8};
inline constexpr DType kGpuOutputTypes[] = {DType::kFloat32, DType::kFloat16,
                                            DType::kBfloat16};

using Bytes = std::vector<uint8_t>;

struct Case {
  DType type = DType::kBfloat16;
  int rows = 1;
  int cols = 4;
  int batch = 1;
  DType output_type = DType::kFloat32;
  bool relu = false;
  bool bias = true;
  // Only int8 has them.
  bool scales = true;
  // Elements before the first column, and between columns.
  int offset = 0;
  int gap = 0;
};

// Memory that a product must neither use nor change has every bit set, which is
// NaN in the float types.
struct Problem {
  // Each group of four takes any of the six patterns.
  explicit Problem(const Case& of, unsigned seed = 1);

  CudaNmWeights Weights() const;
  // For copies of `input`, `output` and `column_scales` at these addresses.
  CudaNmProduct ProductAt(const uint8_t* input_copy, uint8_t* output_copy,
                          const void* scales_copy) const;
  CudaNmProduct HostArrays();

  // Checks every `row_step`th row of `output`, and that its gaps are untouched.
  // int8 must have exactly the documented bits.
  testing::AssertionResult IsSolved(int row_step = 1) const;

  Case spec;
  std::vector<float> dense;
  Bytes values;
  std::vector<uint16_t> metadata;
  std::vector<float> bias;
  std::vector<float> row_scales;
  std::vector<float> column_scales;
  Bytes input;
  Bytes output;
};

// A problem's arrays on a GPU, each in an allocation of exactly its size.
class GpuArrays {
 public:
  // Both wait for `stream`.
  absl::Status Upload(Gpu& gpu, const Problem& problem, CudaStream stream);
  absl::Status Download(Gpu& gpu, Problem& problem, CudaStream stream) const;

  const CudaNmProduct& product() const { return product_; }

 private:
  GpuBuffer input_;
  GpuBuffer output_;
  GpuBuffer scales_;
  CudaNmProduct product_;
};

using Multiplier =
    std::function<absl::Status(const CudaNmProduct&, CudaStream)>;

// Fills `problem.output` on the current GPU, in a new stream.
absl::Status Solve(Problem& problem, const Multiplier& multiply);
// The same, with a new CudaNmMatrix.
absl::Status Solve(Problem& problem);

}  // namespace sparse_matmul::internal

#endif  // TESTS_NUMERICS_CUDA_PROBLEM_H_
