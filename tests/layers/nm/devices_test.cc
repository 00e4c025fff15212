#include "tests/layers/nm/devices_test.h"

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <random>
#include <tuple>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "numerics/cuda/gpu.h"
#include "sparse_matmul/layers/nm_matrix.h"
#include "sparse_matmul/layers/nm_spmm.h"
#include "tests/layers/nm/arrays.h"
#include "tests/support/isas.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::test {
namespace {

using internal::IsOk;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

OwnedTensor Counting(DType type, const Shape& shape, int period) {
  return Make(type, shape,
              [&](int64_t i) { return static_cast<double>(i % period); });
}

Sparse KeepingEvenColumns(OwnedTensor dense) {
  const Shape shape(dense.shape().begin(), dense.shape().end());
  return {std::move(dense), Make(DType::kBool, shape,
                                 [](int64_t i) { return i % 2 == 0 ? 1 : 0; })};
}

}  // namespace

void NmDeviceTest::SetUp() {
  options_.device = GetParam().device;
  if (options_.device == Device::kCpu) return;
  if (GetParam().emulate != nullptr) emulation_ = GetParam().emulate();
  if (const auto gpu = internal::OpenGpu(); !gpu.ok()) {
    GTEST_SKIP() << gpu.status().message();
  }
}

void NmDeviceTest::OnTarget(const std::function<void()>& check) {
  if (GetParam().device != Device::kCpu) return check();
  csrblocksparse::test::ForEachIsa(check);
}

void NmDeviceTest::Check(const Sparse& sparse, const TensorView& other,
                         bool on_left, decltype(&ExpectNear) expect) {
  const int rank = other.rank();
  Shape batch;
  for (int axis = 0; axis < rank - 2; ++axis) batch.push_back(axis);
  options_.dimension_numbers = {{rank - 1}, {rank - 1}, batch, batch};
  options_.sparse_operand = on_left ? SparseOperand::kLhs : SparseOperand::kRhs;
  const TensorView& lhs = on_left ? sparse.kept.view() : other;
  const TensorView& rhs = on_left ? other : sparse.kept.view();
  Shape shape(lhs.shape().begin(), lhs.shape().end());
  shape.back() = rhs.shape()[rank - 2];
  const std::vector<Sum> expected = DenseProduct(sparse, other, on_left);
  OnTarget([&] {
    const auto product = NmSpmm(lhs, rhs, sparse.metadata.view(), options_);
    ASSERT_THAT(product, IsOk());
    EXPECT_EQ(product->type(), options_.output_type);
    EXPECT_THAT(product->shape(), ElementsAreArray(shape));
    expect(product->view(), expected);
  });
}

TEST_P(NmDeviceTest, WholeTilesAreExactOnEitherSideWithOrWithoutABatch) {
  for (int choice = 0; choice < 32; ++choice) {
    SCOPED_TRACE(choice);
    const auto size = [&](int bit) { return (choice & bit) != 0 ? 128 : 32; };
    Shape left = {size(1), size(4)};
    Shape right = {size(2), size(4)};
    if ((choice & 8) != 0) {
      left.insert(left.begin(), 5);
      right.insert(right.begin(), 5);
    }
    OwnedTensor sparse = Counting(DType::kBfloat16, left, 11);
    OwnedTensor other = Counting(DType::kBfloat16, right, 13);
    const bool on_left = (choice & 16) == 0;
    if (!on_left) std::swap(sparse, other);
    Check(KeepingEvenColumns(std::move(sparse)), other.view(), on_left,
          ExpectExact);
  }
}

TEST_P(NmDeviceTest, ByDefaultItIsASparseMatrixTimesADenseOne) {
  const OwnedTensor rhs = Counting(DType::kBfloat16, {128, 32}, 19);
  EXPECT_EQ(options_.output_type, DType::kBfloat16);
  for (const DType type : kInputTypes) {
    const Sparse lhs = KeepingEvenColumns(Counting(type, {64, 128}, 17));
    const auto expected = DenseProduct(lhs, Transposed(rhs.view(), {1, 0}));
    for (const DType output_type : {DType::kBfloat16, DType::kFloat32}) {
      options_.output_type = output_type;
      OnTarget([&] {
        const auto product =
            NmSpmm(lhs.kept.view(), rhs.view(), lhs.metadata.view(), options_);
        ASSERT_THAT(product, IsOk());
        EXPECT_THAT(product->shape(), ElementsAre(64, 32));
        ExpectExact(product->view(), expected);
      });
    }
  }
}

TEST_P(NmDeviceTest, EveryPairOfTypesKeepsAllItsBits) {
  for (const DType sparse_type : kInputTypes) {
    for (const DType other_type : kInputTypes) {
      SCOPED_TRACE(testing::Message() << DTypeName(sparse_type) << " by "
                                      << DTypeName(other_type));
      const Sparse sparse = RandomSparse(sparse_type, {67, 80});
      const OwnedTensor other = Random(other_type, {7, 80}, random_);
      for (const DType output_type : {DType::kBfloat16, DType::kFloat32}) {
        options_.output_type = output_type;
        Check(sparse, other.view(), output_type == DType::kFloat32, ExpectNear);
      }
    }
  }
}

TEST_P(NmDeviceTest, Int16IsExactWhicheverTypeHoldsIt) {
  options_.output_type = DType::kFloat32;
  const OwnedTensor other = Counting(DType::kInt8, {3, 32}, 5);
  for (const int largest : {256, 257, 2048, 2049, 32767}) {
    const Sparse sparse(
        Make(DType::kInt16, {33, 32},
             [&](int64_t i) { return i % 7 == 3 ? largest : -1; }),
        RandomMask({33, 32}, random_));
    Check(sparse, other.view(), true, ExpectExact);
  }
}

TEST_P(NmDeviceTest, RandomMasksAndOddSizes) {
  options_.output_type = DType::kFloat32;
  int turn = 0;
  for (const int rows : {1, 3, 17, 65, 257}) {
    for (const int cols : {16, 48, 272}) {
      for (const int columns : {1, 6, 67}) {
        SCOPED_TRACE(testing::Message()
                     << rows << "x" << cols << "x" << columns);
        const DType type = kInputTypes[++turn % 4];
        Check(RandomSparse(type, {rows, cols}),
              Random(type, {columns, cols}, random_).view(), turn / 4 % 2 == 0,
              ExpectNear);
      }
    }
  }
}

// Some ISAs give only a large matrix 2:4 tiles. Only a wide one has long
// indices.
TEST_P(NmDeviceTest, LargeMatrices) {
  options_.output_type = DType::kFloat32;
  for (const auto& [type, rows, cols] :
       {std::tuple(DType::kBfloat16, 1061, 1040),
        std::tuple(DType::kInt16, 549, 1040),
        std::tuple(DType::kFloat16, 3, 65552)}) {
    Check(RandomSparse(type, {rows, cols}),
          Random(type, {2, cols}, random_).view(), true, ExpectNear);
  }
}

TEST_P(NmDeviceTest, Int8SumsDoNotWrap) {
  options_.output_type = DType::kFloat32;
  const auto least = [](int64_t) { return -128; };
  for (const int cols : {256, 1 << 18}) {
    Check(KeepingEvenColumns(Make(DType::kInt8, {1, cols}, least)),
          Make(DType::kInt8, {1, cols}, least).view(), true, ExpectExact);
  }
}

TEST_P(NmDeviceTest, BatchAxesMayLieAnywhereAndPairUpInTheOrderGiven) {
  const Sparse sparse = RandomSparse(DType::kFloat16, {2, 3, 5, 32});
  const OwnedTensor other = Random(DType::kInt8, {2, 3, 4, 32}, random_);
  const TensorView kept = Transposed(sparse.kept.view(), {1, 2, 0, 3});
  const TensorView metadata = Transposed(sparse.metadata.view(), {1, 2, 0, 3});
  const TensorView dense = Transposed(other.view(), {3, 0, 2, 1});
  OnTarget([&] {
    options_.dimension_numbers = {{3}, {0}, {2, 0}, {1, 3}};
    options_.sparse_operand = SparseOperand::kLhs;
    const OwnedTensor left = NmSpmm(kept, dense, metadata, options_).value();
    EXPECT_THAT(left.shape(), ElementsAre(2, 3, 5, 4));
    ExpectNear(left.view(), DenseProduct(sparse, other.view()));

    options_.dimension_numbers = {{0}, {3}, {3, 1}, {0, 2}};
    options_.sparse_operand = SparseOperand::kRhs;
    const OwnedTensor right = NmSpmm(dense, kept, metadata, options_).value();
    EXPECT_THAT(right.shape(), ElementsAre(3, 2, 4, 5));
    ExpectNear(Transposed(right.view(), {1, 0, 3, 2}),
               DenseProduct(sparse, other.view()));
  });
}

TEST_P(NmDeviceTest, StridesMayBeNegativeOrZero) {
  const OwnedTensor memory = Random(DType::kInt16, {64}, random_);
  const TensorView other(&memory.values<int16_t>().back(), {3, 32}, {0, -2});
  Check(RandomSparse(DType::kInt8, {9, 32}), other, true, ExpectNear);
}

TEST_P(NmDeviceTest, EmptyAxesGiveAnEmptyResultOrZeros) {
  for (int empty = 0; empty < 4; ++empty) {
    Shape sizes = {2, 3, 4, 16};
    sizes[empty] = 0;
    Check(RandomSparse(DType::kInt8, {sizes[0], sizes[1], sizes[3]}),
          Random(DType::kInt8, {sizes[0], sizes[2], sizes[3]}, random_).view(),
          empty % 2 == 0, ExpectExact);
  }
}

TEST_P(NmDeviceTest, OnlyKeptWeightsMeetAnInfinityOrANaN) {
  const Shape shape = {70, 48};
  for (const DType type : {DType::kBfloat16, DType::kFloat16}) {
    // Column 0 is finite. The others have one, two or three values that are
    // not.
    const OwnedTensor other = Make(type, {4, 48}, [](int64_t i) -> double {
      const int64_t column = i / 48;
      if (column > 0 && i % 48 == 5) return kInfinity;
      if (column > 1 && i % 48 == 18) return -kInfinity;
      return column > 2 && i % 48 == 47 ? std::nan("") : 3;
    });
    for (const DType weight_type : kInputTypes) {
      const bool is_float =
          weight_type == DType::kFloat16 || weight_type == DType::kBfloat16;
      // A fifth of the weights are zero, and some floats are infinite.
      const auto weight = [&](int64_t i) {
        if (is_float && i % 53 == 5) return kInfinity;
        return static_cast<double>(random_() % 5) - 2;
      };
      Check({Make(weight_type, shape, weight), RandomMask(shape, random_)},
            other.view(), true, ExpectNear);
    }
  }
}

TEST_P(NmDeviceTest, AMatrixOutlivesItsArraysAndTakesAnyInput) {
  for (const DType type : kInputTypes) {
    const Sparse sparse = RandomSparse(type, {37, 48});
    OnTarget([&] {
      std::optional<OwnedTensor> copy = Make(
          type, {37, 24},
          [kept = Elements(sparse.kept.view())](int64_t i) { return kept[i]; });
      auto matrix = NmMatrix::Create(copy->view(), sparse.metadata.view(),
                                     {options_, std::nullopt});
      copy.reset();
      ASSERT_THAT(matrix, IsOk());
      EXPECT_EQ(matrix->rows(), 37);
      EXPECT_EQ(matrix->cols(), 48);
      for (const DType input_type : kInputTypes) {
        const OwnedTensor x = Random(input_type, {3, 48}, random_);
        std::vector<Sum> expected = DenseProduct(sparse, x.view(), false);
        std::vector<float> y(expected.size());
        ASSERT_THAT(matrix->Multiply(Transposed(x.view(), {1, 0}),
                                     {y.data(), {37, 3}, {1, 37}}),
                    IsOk());
        ExpectNear({y.data(), {3, 37}}, expected);

        OwnedTensor vector = OwnedTensor::Zeros(DType::kBfloat16, {37}).value();
        ASSERT_THAT(matrix->Multiply({input_type, x.view().data(), {48}},
                                     vector.mutable_view()),
                    IsOk());
        expected.resize(37);
        ExpectNear(vector.view(), expected);
      }
    });
  }
}

TEST_P(NmDeviceTest, MoreColumnsThanOneTripHolds) {
  Check(RandomSparse(DType::kInt8, {2, 16}),
        Random(DType::kInt16, {1030, 16}, random_).view(), true, ExpectNear);
}

}  // namespace sparse_matmul::test
