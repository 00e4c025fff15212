// Metadata, and what NmPack, NmSpmm and NmMatrix refuse.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "numerics/cuda/gpu.h"
#include "sparse_matmul/layers/nm_matrix.h"
#include "sparse_matmul/layers/nm_spmm.h"
#include "tests/layers/nm/arrays.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::test {
namespace {

using internal::FailsWith;
using internal::IsOk;
using ::testing::ElementsAre;

OwnedTensor Mask(const std::string& digits, const Shape& shape) {
  return Make(DType::kBool, shape, [&](int64_t i) { return digits[i] - '0'; });
}

// Any shape at no cost. As uint16, every element is the word 0x8888.
TensorView Repeated(DType type, const Shape& shape) {
  alignas(8) static constexpr uint16_t kElement[4] = {0x8888};
  return {type, kElement, shape, Shape(shape.size())};
}

TEST(NmPackTest, EncodesAllSixPatternsWithTheFirstGroupLowest) {
  const OwnedTensor mask = Mask(
      "1100010100111001"
      "1010011010100110",
      {2, 1, 16});
  const OwnedTensor metadata = NmPack(mask.view()).value();
  EXPECT_THAT(metadata.shape(), ElementsAre(2, 1, 1));
  EXPECT_THAT(metadata.values<uint16_t>(), ElementsAre(0xCED4, 0x9898));

  const TensorView backwards(&mask.values<bool>().back(), {32}, {-1});
  EXPECT_THAT(NmPack(backwards)->values<uint16_t>(),
              ElementsAre(0xD9D9, 0xE84C));
}

TEST(NmPackTest, RefusesOtherTypesAndShapes) {
  EXPECT_THAT(NmPack(Repeated(DType::kInt8, {16})),
              FailsWith("Mask should be bool"));
  for (const Shape& shape : {Shape{8}, Shape{16, 24}, Shape{}}) {
    EXPECT_THAT(NmPack(Repeated(DType::kBool, shape)),
                FailsWith("Inner dimension size should be divisible by 16"));
  }
  EXPECT_THAT(NmPack(Repeated(DType::kBool, {(1 << 16) + 1, 1 << 16})),
              FailsWith("the limit is 4294967296"));
}

TEST(NmPackTest, SaysWhereAGroupDoesNotKeepTwo) {
  for (int bits = 0; bits < 16; ++bits) {
    const int count = __builtin_popcount(bits);
    if (count == 2) continue;
    const OwnedTensor mask = Make(DType::kBool, {2, 3, 32}, [&](int64_t i) {
      return i / 4 == (5 * 32 + 20) / 4 ? bits >> i % 4 & 1
             : i % 2 == 0               ? 1
                                        : 0;
    });
    EXPECT_THAT(NmPack(mask.view()),
                FailsWith("Mask is not 2:4 at [1, 2, 20]: the four values from "
                          "there keep " +
                          std::to_string(count)));
  }
}

// A valid call, until a test spoils it.
struct Call {
  Call() { options.dimension_numbers = {{2}, {1}, {0}, {0}}; }
  absl::Status Run() const {
    return NmSpmm(lhs, rhs, metadata, options).status();
  }

  TensorView lhs = Repeated(DType::kBfloat16, {2, 64, 64});
  TensorView rhs = Repeated(DType::kBfloat16, {2, 128, 32});
  TensorView metadata = Repeated(DType::kUint16, {2, 64, 8});
  NmSpmmOptions options;
};

void Retype(TensorView& x, DType type) {
  x = {type, x.data(), x.shape(), x.strides()};
}

void Resize(TensorView& x, int axis, int64_t size) {
  Shape shape(x.shape().begin(), x.shape().end());
  shape[axis] = size;
  x = {x.type(), x.data(), shape, x.strides()};
}

using Fault = std::pair<const char*, std::function<void(Call&)>>;

// In the order in which they are looked for.
std::vector<Fault> Faults() {
  static constexpr uint16_t kZero = 0;
  return {
      {"Unsupported lhs input type: int64",
       [](Call& c) { Retype(c.lhs, DType::kInt64); }},
      {"Unsupported rhs input type: int64",
       [](Call& c) { Retype(c.rhs, DType::kInt64); }},
      {"Unsupported output type: int64",
       [](Call& c) { c.options.output_type = DType::kInt64; }},
      {"Only single contracting dimension is supported",
       [](Call& c) {
         c.options.dimension_numbers = {{0, 2}, {0, 1}, {}, {}};
       }},
      {"Incorrect dimension numbers for lhs",
       [](Call& c) {
         c.options.dimension_numbers.lhs_batch = {2};
         c.options.dimension_numbers.lhs_contracting = {2};
       }},
      {"Incorrect dimension numbers for rhs",
       [](Call& c) { c.options.dimension_numbers.rhs_batch = {1}; }},
      {"Only single non-contracting dimension is supported",
       [](Call& c) {
         c.options.dimension_numbers.lhs_batch = {};
         c.options.dimension_numbers.rhs_batch = {};
       }},
      {"Batch dimension sizes do not match",
       [](Call& c) { Resize(c.rhs, 0, 1); }},
      {"Metadata must be uint16",
       [](Call& c) { Retype(c.metadata, DType::kUint8); }},
      {"Contracting dimension must be the minor one",
       [](Call& c) { c.options.dimension_numbers.lhs_contracting = {1}; }},
      {"Metadata shape must match the operand shape",
       [](Call& c) {
         Resize(c.metadata, 0, 1);
         Resize(c.metadata, 1, 128);
       }},
      {"Metadata must be exactly 8 times less than the contracting dimension "
       "for "
       "2:4 structured sparsity",
       [](Call& c) { Resize(c.metadata, 2, 16); }},
      {"Contracting dimension sizes should have 2:4 ratio",
       [](Call& c) { Resize(c.rhs, 1, 256); }},
      {"Metadata is not 2:4 at [0, 0, 0]",
       [](Call& c) {
         c.metadata = {&kZero, {2, 64, 8}, {0, 0, 0}};
       }},
  };
}

TEST(NmSpmmChecksTest, EachFaultIsFoundAloneAndBeforeAllLaterOnes) {
  Call with_later_faults;
  ASSERT_THAT(with_later_faults.Run(), IsOk());
  std::vector<Fault> faults = Faults();
  std::reverse(faults.begin(), faults.end());
  for (const auto& [message, spoil] : faults) {
    Call alone;
    for (Call* call : {&alone, &with_later_faults}) {
      spoil(*call);
      EXPECT_THAT(call->Run(), FailsWith(message));
      EXPECT_TRUE(absl::IsInvalidArgument(call->Run())) << message;
    }
  }
}

TEST(NmSpmmChecksTest, RefusesAxesThatAreOutOfRangeOrRepeated) {
  for (const int64_t axis : {int64_t{-1}, int64_t{3}, int64_t{1} << 32}) {
    Call call;
    call.options.dimension_numbers.rhs_contracting = {axis};
    EXPECT_THAT(call.Run(), FailsWith("Incorrect dimension numbers for rhs"));
    call.options.dimension_numbers.lhs_batch = {axis};
    EXPECT_THAT(call.Run(), FailsWith("Incorrect dimension numbers for lhs"));
  }
  Call call;
  call.options.dimension_numbers.lhs_batch = Shape(40);
  EXPECT_THAT(call.Run(), FailsWith("Incorrect dimension numbers for lhs"));
  call.options.dimension_numbers = {{2}, {0}, {0}, {}};
  call.rhs = Repeated(DType::kInt8, {128, 32});
  EXPECT_THAT(call.Run(), FailsWith("Batch dimension sizes do not match"));
  call.lhs = Repeated(DType::kInt8, {});
  EXPECT_THAT(call.Run(), FailsWith("Incorrect dimension numbers for lhs"));
}

TEST(NmSpmmChecksTest, ASparseRightSideIsTheOneThatIsChecked) {
  Call call;
  call.options.sparse_operand = SparseOperand::kRhs;
  EXPECT_THAT(call.Run(), FailsWith("must be the minor one"));
  std::swap(call.lhs, call.rhs);
  call.options.dimension_numbers = {{1}, {2}, {0}, {0}};
  EXPECT_THAT(call.Run(), IsOk());
  Resize(call.lhs, 1, 129);
  EXPECT_THAT(call.Run(), FailsWith("should have 2:4 ratio"));
}

TEST(NmSpmmChecksTest, SaysWhereMetadataHasOneOfTheTenOtherNibbles) {
  for (const int nibble : {0x0, 0x1, 0x2, 0x3, 0x5, 0x6, 0x7, 0xA, 0xB, 0xF}) {
    std::vector<uint16_t> words(size_t{2} * 64 * 8, 0xCED4);
    words[(64 + 5) * 8 + 7] = 0xC0D4 | nibble << 8;
    Call call;
    call.metadata = {words.data(), {2, 64, 8}};
    EXPECT_THAT(call.Run(),
                FailsWith("Metadata is not 2:4 at [1, 5, 7]: group 2"));
  }
}

TEST(NmSpmmChecksTest, RefusesSizesPastTheLimits) {
  const auto status = [](int64_t rows, int64_t cols, int64_t columns) {
    absl::Status result = NmSpmm(Repeated(DType::kInt8, {rows, cols / 2}),
                                 Repeated(DType::kInt8, {cols, columns}),
                                 Repeated(DType::kUint16, {rows, cols / 16}))
                              .status();
    EXPECT_TRUE(absl::IsOutOfRange(result)) << result;
    return result;
  };
  EXPECT_THAT(status((1 << 22) + 1, 16, 1), FailsWith("Too many rows"));
  EXPECT_THAT(status(1, (1 << 22) + 16, 1), FailsWith("the limit is 262144"));
  EXPECT_THAT(status(0, int64_t{1} << 62, 0), FailsWith("the limit is 262144"));
  EXPECT_THAT(status((1 << 16) + 1, 1 << 16, 1),
              FailsWith("the limit is 268435456"));
  const char* most =
      sizeof(size_t) > 4 ? "4294967296 bytes" : "2147483647 bytes";
  EXPECT_THAT(status(1 << 16, 16, 1 << 16), FailsWith(most));
  EXPECT_THAT(status(1 << 22, 16, int64_t{1} << 58), FailsWith(most));
  for (const int threads : {0, 1025}) {
    Call call;
    call.options.threads = threads;
    EXPECT_THAT(call.Run(), FailsWith("threads must be from 1 to 1024"));
  }
}

TEST(NmSpmmChecksTest, WithNoGpuCudaIsAnErrorEvenForAnEmptyProduct) {
  const absl::Status missing = internal::OpenGpu().status();
  if (missing.ok()) GTEST_SKIP() << "This machine has a GPU";
  Call call;
  call.options.device = Device::kCuda;
  EXPECT_EQ(call.Run(), missing);
  Resize(call.rhs, 2, 0);
  EXPECT_EQ(call.Run(), missing);
}

TEST(NmMatrixChecksTest, RefusesWhatDoesNotFit) {
  const TensorView values = Repeated(DType::kInt8, {5, 16});
  const TensorView metadata = Repeated(DType::kUint16, {5, 2});
  EXPECT_THAT(NmMatrix::Create(Repeated(DType::kFloat32, {5, 16}), metadata),
              FailsWith("Unsupported lhs input type: float32"));
  EXPECT_THAT(NmMatrix::Create(Repeated(DType::kInt8, {16}), metadata),
              FailsWith("A matrix has two axes"));
  EXPECT_THAT(NmMatrix::Create(values, Repeated(DType::kUint16, {5, 1})),
              FailsWith("exactly 8 times less"));
  const uint16_t zero = 0;
  EXPECT_THAT(NmMatrix::Create(values, {&zero, {5, 2}, {0, 0}}),
              FailsWith("is not 2:4 at [0, 0]"));

  NmMatrix matrix =
      NmMatrix::Create(values, metadata, {{}, DType::kInt16}).value();
  const TensorView x = Repeated(DType::kInt16, {32, 2});
  float y[10];
  EXPECT_THAT(matrix.Multiply(x, {y, {5, 2}}), IsOk());
  EXPECT_THAT(matrix.Multiply(Repeated(DType::kInt8, {32, 2}), {y, {5, 2}}),
              FailsWith("The matrix was made for int16"));
  EXPECT_THAT(matrix.Multiply(x, {DType::kInt32, y, {5, 2}}),
              FailsWith("Unsupported output type: int32"));
  EXPECT_THAT(matrix.Multiply(x, {y, {10}}),
              FailsWith("[10] should be [5, 2]"));
  for (const Shape& shape : {Shape{}, Shape{16, 2}, Shape{32, 2, 1}}) {
    EXPECT_THAT(matrix.Multiply(Repeated(DType::kInt16, shape), {y, {5, 2}}),
                FailsWith("for a matrix of [5, 32]"));
  }
}

}  // namespace
}  // namespace sparse_matmul::test
