#include "tools/compress/multiply.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "numerics/dense/parallel.h"
#include "sparse_matmul/isa.h"
#include "tools/compress/multiply_kernel.h"

namespace sparse_matmul::internal {
namespace {

using Product = dense::Product<double>;

auto* ActiveKernel() {
#ifdef __x86_64__
  const std::string isa = ActiveIsa().value();
  if (isa == "avx2") return dense::pruner_avx2::MultiplyRows;
  if (isa == "avx512") return dense::pruner_avx512::MultiplyRows;
#endif
  return dense::pruner_baseline::MultiplyRows;
}

template <typename T>
dense::Matrix<T> Turned(dense::Matrix<T> matrix) {
  return {matrix.data, matrix.col_stride, matrix.row_stride};
}

// One of `parts` along the longer axis of the result.
Product PartOf(Product p, int part, int parts) {
  const bool by_rows = p.rows > p.cols;
  int64_t& size = by_rows ? p.rows : p.cols;
  const int64_t begin = size * part / parts;
  size = size * (part + 1) / parts - begin;
  if (by_rows) {
    p.x.data += begin * p.x.row_stride;
    p.out.data += begin * p.out.row_stride;
  } else {
    p.y.data += begin * p.y.col_stride;
    p.out.data += begin;
  }
  return p;
}

}  // namespace

void Multiply(Product product, int threads) {
  // In multiply-adds.
  constexpr int64_t kCostOfThread = 500'000;
  static constexpr double kZero = 0;
  Product& p = product;
  if (p.rows == 0 || p.cols == 0) return;
  if (p.depth == 0)
    p = {p.rows, 1, p.cols, {&kZero, 0, 0}, {&kZero, 0, 0}, p.out};
  if (p.out.col_stride != 1)
    p = {p.cols, p.depth, p.rows, Turned(p.y), Turned(p.x), Turned(p.out)};
  const auto kernel = ActiveKernel();
  const auto parts = static_cast<int>(std::min<int64_t>(
      {threads == 0 ? AvailableThreads() : threads, std::max(p.rows, p.cols),
       p.rows * p.depth * p.cols / kCostOfThread}));
  if (parts < 2) {
    kernel(p);
    return;
  }
  const auto job = [&](int part) {
    kernel(PartOf(p, part, parts));
    return absl::OkStatus();
  };
  ParallelFor(parts, job, parts).IgnoreError();
}

}  // namespace sparse_matmul::internal
