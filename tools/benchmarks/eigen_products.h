// output = matrix * input + bias in Eigen, on column-major inputs and outputs.
//
// On x86-64 these are compiled for AVX2 and FMA, so check the CPU first. They
// take bare pointers so as to share no inline code with the other files.

#ifndef TOOLS_BENCHMARKS_EIGEN_PRODUCTS_H_
#define TOOLS_BENCHMARKS_EIGEN_PRODUCTS_H_

namespace sparse_matmul::internal {

struct EigenOperands {
  int rows;
  int cols;
  int columns;  // Of the input and the output.
  const float* bias;
  const float* input;
  float* output;
};

// `weights` is row-major.
void EigenDenseProduct(const float* weights, const EigenOperands& operands);

// The matrix is in compressed sparse rows.
void EigenSparseProduct(const int* row_starts, const int* indices,
                        const float* weights, const EigenOperands& operands);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_BENCHMARKS_EIGEN_PRODUCTS_H_
