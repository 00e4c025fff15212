// Arrays in awkward layouts, and plain loops to judge MatMul by.

#ifndef TESTS_NUMERICS_DENSE_ORACLE_H_
#define TESTS_NUMERICS_DENSE_ORACLE_H_

#include <cstdint>
#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/matmul.h"
#include "sparse_matmul/numerics/tensor.h"
#include "tests/support/tensors.h"

namespace sparse_matmul::internal {

using Sizes = std::vector<int64_t>;

enum class Layout {
  kC,
  kFortran,
  kPadded,    // C order, with a gap after each run of each axis.
  kSpread,    // No two elements are adjacent.
  kReversed,  // Every stride is negative.
  kRepeated,  // The last stride is zero.
};

// Random numbers between -1 and 1. The gaps between them hold NaN.
class TestArray {
 public:
  TestArray(DType type, const Sizes& shape, Layout layout = Layout::kC);

  MutableTensorView view();
  bool GapsAreUntouched() const;

 private:
  DType type_;
  Sizes shape_;
  Sizes strides_;
  int64_t origin_ = 0;
  std::vector<uint8_t> bytes_;
};

// What the product of two arrays should be. Their shapes must fit.
class ExpectedProduct {
 public:
  ExpectedProduct(const TensorView& x, const TensorView& y,
                  const MatMulOptions& options);

  const Sizes& shape() const { return shape_; }

  // Within rounding error of float64 sums or, if `exactly`, equal to sums that
  // were made in order, in the type that MatMul promises.
  testing::AssertionResult Matches(const TensorView& actual,
                                   bool exactly) const;

 private:
  struct Element {
    double sum;
    double in_order;
    double tolerance;
  };

  DType type_;
  Sizes shape_;
  std::vector<Element> elements_;
};

}  // namespace sparse_matmul::internal

#endif  // TESTS_NUMERICS_DENSE_ORACLE_H_
