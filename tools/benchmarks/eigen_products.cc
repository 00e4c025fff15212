#include "tools/benchmarks/eigen_products.h"

#include "Eigen/Core"
#include "Eigen/SparseCore"

namespace sparse_matmul::internal {
namespace {

using Eigen::Map;

// Eigen picks its matrix-vector kernel at run time if there is one column.
template <typename Matrix>
void Multiply(const Matrix& matrix, const EigenOperands& operands) {
  const auto& [rows, cols, columns, bias, input, output] = operands;
  Map<Eigen::MatrixXf> result(output, rows, columns);
  result.colwise() = Map<const Eigen::VectorXf>(bias, rows);
  result.noalias() += matrix * Map<const Eigen::MatrixXf>(input, cols, columns);
}

}  // namespace

void EigenDenseProduct(const float* weights, const EigenOperands& operands) {
  using Dense =
      Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Multiply(Map<const Dense>(weights, operands.rows, operands.cols), operands);
}

void EigenSparseProduct(const int* row_starts, const int* indices,
                        const float* weights, const EigenOperands& operands) {
  using Sparse = Eigen::SparseMatrix<float, Eigen::RowMajor>;
  Multiply(
      Map<const Sparse>(operands.rows, operands.cols, row_starts[operands.rows],
                        row_starts, indices, weights),
      operands);
}

}  // namespace sparse_matmul::internal
