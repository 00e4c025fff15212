#include "tests/layers/nm/arrays.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "gtest/gtest.h"
#include "sparse_matmul/layers/nm_spmm.h"

namespace sparse_matmul::test {
namespace {

OwnedTensor Compress(const OwnedTensor& dense, const OwnedTensor& mask) {
  const std::vector<double> values = Elements(dense.view());
  std::vector<double> kept;
  for (size_t i = 0; i < values.size(); ++i) {
    if (mask.values<bool>()[i]) kept.push_back(values[i]);
  }
  Shape shape(dense.shape().begin(), dense.shape().end());
  shape.back() /= 2;
  return Make(dense.type(), shape, [&](int64_t i) { return kept[i]; });
}

// To eight significant bits, with ties to even.
double RoundedToBfloat16(double x) {
  int exponent = 0;
  const double fraction = std::frexp(x, &exponent);
  return std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
}

}  // namespace

OwnedTensor Make(DType type, const Shape& shape,
                 const std::function<double(int64_t)>& value) {
  OwnedTensor x = OwnedTensor::Zeros(type, shape).value();
  for (int64_t i = 0; i < x.view().size(); ++i)
    internal::SetElement(type, x.mutable_view().mutable_data(), i, value(i));
  return x;
}

OwnedTensor Random(DType type, const Shape& shape, std::mt19937& random) {
  std::normal_distribution<double> normal;
  return Make(type, shape, [&](int64_t) -> double {
    if (type == DType::kInt8) return static_cast<int8_t>(random());
    if (type == DType::kInt16) return static_cast<int16_t>(random());
    // Much of bfloat16's part lies outside float16's range.
    const int exponent = static_cast<int>(random() % 6);
    return std::ldexp(normal(random),
                      type == DType::kFloat16 ? exponent : 14 + exponent);
  });
}

OwnedTensor RandomMask(const Shape& shape, std::mt19937& random) {
  double group[] = {1, 1, 0, 0};
  return Make(DType::kBool, shape, [&](int64_t i) {
    if (i % 4 == 0) std::shuffle(group, group + 4, random);
    return group[i % 4];
  });
}

TensorView Transposed(const TensorView& x, const std::vector<int>& order) {
  Shape shape;
  Shape strides;
  for (const int axis : order) {
    shape.push_back(x.shape()[axis]);
    strides.push_back(x.strides()[axis]);
  }
  return {x.type(), x.data(), shape, strides};
}

Sparse::Sparse(OwnedTensor dense_array, OwnedTensor dense_mask)
    : dense(std::move(dense_array)),
      mask(std::move(dense_mask)),
      kept(Compress(dense, mask)),
      metadata(NmPack(mask.view()).value()) {}

std::vector<Sum> DenseProduct(const Sparse& sparse, const TensorView& other,
                              bool on_left) {
  const std::vector<double> a = Elements(sparse.dense.view());
  const std::vector<double> b = Elements(other);
  const bool* mask = sparse.mask.values<bool>().data();
  const int64_t m = sparse.dense.shape()[other.rank() - 2];
  const int64_t n = other.shape()[other.rank() - 2];
  const int64_t length = other.shape().back();
  int64_t batches = 1;
  for (const int64_t size : other.shape().first(other.rank() - 2))
    batches *= size;
  std::vector<Sum> sums(batches * m * n);
  for (int64_t at = 0; at < batches * m * n; ++at) {
    const int64_t batch = at / (m * n);
    const int64_t i = batch * m + (on_left ? at / n % m : at % m);
    const int64_t j = batch * n + (on_left ? at % n : at / m % n);
    for (int64_t k = 0; k < length; ++k) {
      if (!mask[i * length + k]) continue;
      const double term = a[i * length + k] * b[j * length + k];
      sums[at].value += term;
      sums[at].magnitude += std::abs(term);
    }
  }
  return sums;
}

void ExpectNear(const TensorView& actual, const std::vector<Sum>& expected) {
  const std::vector<double> values = Elements(actual);
  ASSERT_EQ(values.size(), expected.size());
  const double rounding = actual.type() == DType::kBfloat16 ? 0x1p-8 : 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const auto [value, magnitude] = expected[i];
    if (std::isnan(value)) {
      ASSERT_TRUE(std::isnan(values[i])) << values[i] << " at " << i;
    } else if (std::isinf(value)) {
      ASSERT_EQ(values[i], value) << "at " << i;
    } else {
      // Far too tight for an operand that had been rounded to 16 bits.
      ASSERT_NEAR(values[i], value,
                  2e-6 * magnitude + rounding * std::abs(value))
          << "at " << i;
    }
  }
}

void ExpectExact(const TensorView& actual, const std::vector<Sum>& expected) {
  const std::vector<double> values = Elements(actual);
  ASSERT_EQ(values.size(), expected.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const double sum = expected[i].value;
    ASSERT_EQ(values[i],
              actual.type() == DType::kBfloat16 ? RoundedToBfloat16(sum) : sum)
        << "at " << i;
  }
}

}  // namespace sparse_matmul::test
