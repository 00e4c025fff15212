#include "layers/nm/engine.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <new>

#include "absl/base/casts.h"
#include "absl/strings/str_format.h"
#include "layers/limits.h"
#include "numerics/cpu_features.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// The two bits that stand for a weight. A NaN has made its row NaN already.
enum Sign : uint8_t { kAbsent, kPositive, kNegative, kZero };
constexpr float kFactorOfSign[] = {0, 1, -1, 0};

// How many columns to multiply at a time. The CPU wants them all in its level 2
// cache, and a GPU wants few round trips.
int64_t ColumnsInGroup(NmShape shape, Device device) {
  const int longest = std::max({shape.rows, shape.cols, 1});
  return device == Device::kCpu ? std::min((1 << 17) / longest, 64)
                                : std::min((1 << 22) / longest, 1024);
}

absl::Status OutOfMemory() {
  return absl::ResourceExhaustedError("There is no memory to pack the matrix");
}

}  // namespace

NmEngine::~NmEngine() = default;

absl::Status NmEngine::Start(const NmPlacement& placement,
                             int64_t most_columns) try {
  if (placement.threads < 1 || placement.threads > kMaxThreads) {
    return absl::OutOfRangeError(
        absl::StrFormat("threads must be from 1 to %d, not %d", kMaxThreads,
                        placement.threads));
  }
  SM_ASSIGN_OR_RETURN(kernels_, ActiveKernels());
  group_ = static_cast<int>(std::max<int64_t>(
      std::min(ColumnsInGroup(shape_, placement.device), most_columns), 1));
  SM_RETURN_IF_ERROR(
      placement.device == Device::kCpu
          ? NewCpuProduct(shape_, placement, *kernels_, product_)
          : NewGpuProduct(shape_, input_type_, group_, product_));
  const size_t rows = shape_.rows;
  const size_t cols = shape_.cols;
  input_ = AlignedVector<float>(group_ * cols);
  output_ = AlignedVector<float>(group_ * rows);
  signs_ = std::vector<uint8_t>(uint64_t{rows} * cols / 4);
  not_finite_ = std::vector<int>(cols);
  return absl::OkStatus();
} catch (const std::bad_alloc&) {
  return OutOfMemory();
}

absl::Status NmEngine::Load(const NmWeights& weights) try {
  if (empty()) return absl::OkStatus();
  return product_->Load(weights, RecordSigns(weights));
} catch (const std::bad_alloc&) {
  return OutOfMemory();
}

uint32_t NmEngine::RecordSigns(const NmWeights& weights) {
  const int kept = shape_.cols / 2;
  float* values = input_.data();
  uint8_t* signs = signs_.data();
  uint32_t used_bits = 0;
  for (int row = 0; row < shape_.rows; ++row) {
    weights.values.Read(row, kept, values);
    for (int first = 0; first < kept; first += 2) {
      unsigned group = 0;
      for (int i = first; i < first + 2; ++i) {
        const auto bits = absl::bit_cast<uint32_t>(values[i]);
        used_bits |= bits;
        const unsigned sign =
            bits << 1 == 0 ? +kZero : kPositive + (bits >> 31);
        group |= sign << 2 * (weights.ColumnOf(row, i) & 3);
      }
      *signs++ = static_cast<uint8_t>(group);
    }
  }
  return used_bits;
}

absl::Status NmEngine::Multiply(const Vectors& input, int64_t columns,
                                const Vectors& output) {
  const ScopedFloatMode mode;
  const ptrdiff_t rows = shape_.rows;
  const ptrdiff_t cols = shape_.cols;
  for (int64_t first = 0; first < columns && rows > 0; first += group_) {
    const auto count =
        static_cast<int>(std::min<int64_t>(group_, columns - first));
    bool replaced = false;
    // With no columns in the matrix, `output_` keeps its zeros.
    if (!empty()) {
      for (int i = 0; i < count; ++i) {
        input.Read(first + i, shape_.cols, &input_[i * cols]);
        replaced |= MakeFinite(&input_[i * cols]);
      }
      SM_RETURN_IF_ERROR(
          product_->Multiply(input_.data(), input.type, count, output_.data()));
    }
    for (int i = 0; i < count; ++i) {
      if (replaced) {
        input.Read(first + i, shape_.cols, input_.data());
        AddTermsNotFinite(input_.data(), &output_[i * rows]);
      }
      output.Write(first + i, shape_.rows, &output_[i * rows]);
    }
  }
  return absl::OkStatus();
}

bool NmEngine::MakeFinite(float* column) const {
  if (std::isfinite(kernels_->max_magnitude(column, shape_.cols))) return false;
  for (int col = 0; col < shape_.cols; ++col) {
    if (!std::isfinite(column[col]))
      column[col] = std::copysign(1.0F, column[col]);
  }
  return true;
}

void NmEngine::AddTermsNotFinite(const float* column, float* sums) {
  int count = 0;
  for (int col = 0; col < shape_.cols; ++col) {
    if (!std::isfinite(column[col])) not_finite_[count++] = col;
  }
  const uint8_t* signs = signs_.data();
  for (int row = 0; row < shape_.rows; ++row, signs += shape_.cols / 4) {
    for (int i = 0; i < count && !std::isnan(sums[row]); ++i) {
      const int col = not_finite_[i];
      const int sign = signs[col / 4] >> 2 * (col % 4) & 3;
      if (sign != kAbsent) sums[row] += kFactorOfSign[sign] * column[col];
    }
  }
}

}  // namespace sparse_matmul::internal
