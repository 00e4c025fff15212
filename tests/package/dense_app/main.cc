// The example of docs/products.md.

#include <iostream>
#include <vector>

#include "sparse_matmul/matmul.h"

int main() {
  const std::vector<float> x = {1, 2, 3, 4, 5, 6};
  sparse_matmul::MatMulOptions options;
  options.transpose_y = true;
  const absl::StatusOr<sparse_matmul::OwnedTensor> product =
      sparse_matmul::MatMul({x.data(), {2, 3}}, {x.data(), {2, 3}}, options);
  if (!product.ok()) {
    std::cerr << product.status() << '\n';
    return 1;
  }
  const std::vector<float> expected = {14, 32, 32, 77};
  return product->values<float>() == absl::MakeSpan(expected) ? 0 : 1;
}
