#include "tests/numerics/cuda/problem.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "absl/strings/str_format.h"
#include "numerics/platform/status_macros.h"
#include "tests/support/generators.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::test::Random;

constexpr int kPatterns[6][2] = {{0, 1}, {0, 2}, {0, 3},
                                 {1, 2}, {1, 3}, {2, 3}};

double RandomValue(DType type, Random& random) {
  return type == DType::kInt8 ? random.Between(-128, 127)
                              : random.Fraction() * 2 - 1;
}

std::vector<float> RandomFloats(int count, double low, double high,
                                Random& random) {
  std::vector<float> floats(count);
  for (float& value : floats) value = low + random.Fraction() * (high - low);
  return floats;
}

size_t IndexOf(const Case& spec, int length, int column, int row) {
  return spec.offset + static_cast<size_t>(column) * (length + spec.gap) + row;
}

// It ends with the last column, so that an overrun leaves it.
Bytes BlankColumns(const Case& spec, DType type, int length) {
  Bytes blank(IndexOf(spec, length, spec.batch - 1, length) * DTypeSize(type),
              0xFF);
  return blank;
}

const float* DataOrNull(const std::vector<float>& floats) {
  return floats.empty() ? nullptr : floats.data();
}

struct Expected {
  double value;
  double tolerance;
};

Expected Expect(const Problem& problem, int row, int column,
                const std::vector<double>& input) {
  const Case& spec = problem.spec;
  const float* weights = &problem.dense[static_cast<size_t>(row) * spec.cols];
  double sum = 0;
  double magnitude = 0;
  for (int i = 0; i < spec.cols; ++i) {
    sum += weights[i] * input[i];
    magnitude += std::abs(weights[i] * input[i]);
  }
  const float bias = spec.bias ? problem.bias[row] : 0;
  const double floor = spec.relu ? 0 : -HUGE_VAL;
  if (spec.type == DType::kInt8) {
    const float scale =
        spec.scales ? problem.row_scales[row] * problem.column_scales[column]
                    : 1;
    Bytes rounded(4);
    SetElement(spec.output_type, rounded.data(), 0,
               std::max<double>(static_cast<float>(sum) * scale + bias, floor));
    return {GetElement(spec.output_type, rounded.data(), 0), 0};
  }
  const double value = std::max(sum + bias, floor);
  double half_ulp = 0x1p-24;
  if (spec.output_type == DType::kFloat16) half_ulp = 0x1p-11;
  if (spec.output_type == DType::kBfloat16) half_ulp = 0x1p-8;
  return {value, 1e-5 * (magnitude + 1) + half_ulp * std::abs(value)};
}

std::string Describe(const Case& spec) {
  return absl::StrFormat("%s %dx%d, batch %d, to %s, offset %d, gap %d",
                         DTypeName(spec.type), spec.rows, spec.cols, spec.batch,
                         DTypeName(spec.output_type), spec.offset, spec.gap);
}

absl::Status Send(Gpu& gpu, const void* data, size_t bytes, GpuBuffer& buffer,
                  CudaStream stream) {
  if (bytes == 0) return absl::OkStatus();
  SM_RETURN_IF_ERROR(buffer.Allocate(gpu, Memory::kDevice, bytes));
  SM_RETURN_IF_ERROR(gpu.CopyToDevice(buffer.data(), data, bytes, stream));
  return gpu.Synchronize(stream);
}

}  // namespace

Problem::Problem(const Case& of, unsigned seed)
    : spec(of),
      dense(static_cast<size_t>(of.rows) * of.cols),
      values(dense.size() / 2 * DTypeSize(of.type)),
      input(BlankColumns(of, of.type, of.cols)),
      output(BlankColumns(of, of.output_type, of.rows)) {
  Random random(seed);
  size_t kept = 0;
  for (size_t first = 0; first < dense.size(); first += 4) {
    // Nibbles past the end of a row stay zero, which no pattern is.
    const int nibble = first % spec.cols / 4 % 4;
    if (nibble == 0) metadata.push_back(0);
    const auto& pattern = random.OneOf(kPatterns);
    metadata.back() |= (pattern[0] | pattern[1] << 2) << (4 * nibble);
    for (const int position : pattern) {
      SetElement(spec.type, values.data(), kept,
                 RandomValue(spec.type, random));
      dense[first + position] = GetElement(spec.type, values.data(), kept++);
    }
  }
  for (int column = 0; column < spec.batch; ++column) {
    for (int i = 0; i < spec.cols; ++i) {
      SetElement(spec.type, input.data(), IndexOf(spec, spec.cols, column, i),
                 RandomValue(spec.type, random));
    }
  }
  if (spec.bias) bias = RandomFloats(spec.rows, -1, 1, random);
  if (spec.scales && spec.type == DType::kInt8) {
    row_scales = RandomFloats(spec.rows, 0.001, 0.01, random);
    column_scales = RandomFloats(spec.batch, 0.001, 0.01, random);
  }
}

CudaNmWeights Problem::Weights() const {
  return {spec.type,
          spec.rows,
          spec.cols,
          values.data(),
          metadata.data(),
          DataOrNull(bias),
          DataOrNull(row_scales)};
}

CudaNmProduct Problem::ProductAt(const uint8_t* input_copy,
                                 uint8_t* output_copy,
                                 const void* scales_copy) const {
  CudaNmProduct product;
  product.batch = spec.batch;
  product.input = input_copy + spec.offset * DTypeSize(spec.type);
  product.output = output_copy + spec.offset * DTypeSize(spec.output_type);
  if (spec.gap != 0) {
    product.input_stride = spec.cols + spec.gap;
    product.output_stride = spec.rows + spec.gap;
  }
  product.output_type = spec.output_type;
  product.relu = spec.relu;
  product.column_scales = static_cast<const float*>(scales_copy);
  return product;
}

CudaNmProduct Problem::HostArrays() {
  return ProductAt(input.data(), output.data(), DataOrNull(column_scales));
}

testing::AssertionResult Problem::IsSolved(int row_step) const {
  const size_t size = DTypeSize(spec.output_type);
  Bytes gaps = output;
  std::vector<double> x(spec.cols);
  for (int column = 0; column < spec.batch; ++column) {
    for (int i = 0; i < spec.cols; ++i) {
      x[i] = GetElement(spec.type, input.data(),
                        IndexOf(spec, spec.cols, column, i));
    }
    const size_t first = IndexOf(spec, spec.rows, column, 0);
    for (int row = column % row_step; row < spec.rows; row += row_step) {
      const auto [value, tolerance] = Expect(*this, row, column, x);
      const double actual =
          GetElement(spec.output_type, output.data(), first + row);
      if (actual != value && !(std::abs(actual - value) <= tolerance)) {
        return testing::AssertionFailure()
               << Describe(spec) << ": row " << row << " of column " << column
               << " is " << actual << ", not " << value;
      }
    }
    std::fill_n(&gaps[first * size], spec.rows * size, 0xFF);
  }
  if (gaps != BlankColumns(spec, spec.output_type, spec.rows)) {
    return testing::AssertionFailure()
           << Describe(spec) << ": wrote between the columns";
  }
  return testing::AssertionSuccess();
}

absl::Status GpuArrays::Upload(Gpu& gpu, const Problem& problem,
                               CudaStream stream) {
  SM_RETURN_IF_ERROR(
      Send(gpu, problem.input.data(), problem.input.size(), input_, stream));
  SM_RETURN_IF_ERROR(
      Send(gpu, problem.output.data(), problem.output.size(), output_, stream));
  SM_RETURN_IF_ERROR(Send(gpu, problem.column_scales.data(),
                          problem.column_scales.size() * sizeof(float), scales_,
                          stream));
  product_ = problem.ProductAt(input_.data(), output_.data(), scales_.data());
  return absl::OkStatus();
}

absl::Status GpuArrays::Download(Gpu& gpu, Problem& problem,
                                 CudaStream stream) const {
  SM_RETURN_IF_ERROR(gpu.CopyToHost(problem.output.data(), output_.data(),
                                    problem.output.size(), stream));
  return gpu.Synchronize(stream);
}

absl::Status Solve(Problem& problem, const Multiplier& multiply) {
  SM_ASSIGN_OR_RETURN(Gpu* const gpu, OpenGpu());
  GpuStream stream;
  SM_RETURN_IF_ERROR(stream.Open(*gpu));
  GpuArrays arrays;
  SM_RETURN_IF_ERROR(arrays.Upload(*gpu, problem, stream.get()));
  SM_RETURN_IF_ERROR(multiply(arrays.product(), stream.get()));
  return arrays.Download(*gpu, problem, stream.get());
}

absl::Status Solve(Problem& problem) {
  SM_ASSIGN_OR_RETURN(const CudaNmMatrix matrix,
                      CudaNmMatrix::Create(problem.Weights()));
  return Solve(problem, [&](const CudaNmProduct& product, CudaStream stream) {
    return matrix.Multiply(product, stream);
  });
}

}  // namespace sparse_matmul::internal
