#include <algorithm>
#include <array>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "layers/limits.h"
#include "layers/nm/checks.h"
#include "layers/nm/strided.h"
#include "numerics/platform/status_macros.h"
#include "numerics/two_four_word.h"
#include "sparse_matmul/layers/nm_spmm.h"

namespace sparse_matmul {
namespace {

using internal::kColsInWord;

// By a group's mask, whose first position is the lowest bit. Zero unless it
// keeps two.
constexpr uint8_t kNibbles[16] = {0, 0,   0,   0x4, 0,   0x8, 0x9, 0,
                                  0, 0xC, 0xD, 0,   0xE, 0,   0,   0};

absl::Status Pack(const TensorView& mask, uint16_t* words) {
  const int last = mask.rank() - 1;
  const int64_t cols = mask.shape()[last];
  const int64_t step = mask.strides()[last];
  for (int64_t row = 0; row * cols < mask.size(); ++row) {
    // As bytes, since NumPy takes any that is not zero for true.
    const uint8_t* kept =
        static_cast<const uint8_t*>(mask.data()) +
        internal::OffsetOf(row, mask.shape().first(last), mask.strides());
    for (int64_t group = 0; group < cols / 4; ++group) {
      unsigned bits = 0;
      for (int i = 0; i < 4; ++i) {
        bits |= (kept[(4 * group + i) * step] != 0 ? 1U : 0U) << i;
      }
      if (kNibbles[bits] == 0) {
        return internal::NotTwoFour(
            "Mask", mask, row, 4 * group,
            absl::StrFormat("the four values from there keep %d",
                            __builtin_popcount(bits)));
      }
      words[group / 4] |= kNibbles[bits] << 4 * (group & 3);
    }
    words += cols / kColsInWord;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<OwnedTensor> NmPack(const TensorView& mask) {
  if (mask.type() != DType::kBool) {
    return absl::InvalidArgumentError("Mask should be bool");
  }
  if (mask.rank() == 0 || mask.shape().back() % kColsInWord != 0) {
    return internal::Mismatch("Inner dimension size should be divisible by 16",
                              mask.shape(), "does not end in a multiple of",
                              {kColsInWord});
  }
  SM_RETURN_IF_ERROR(internal::CheckLimit("values in the mask", mask.size(),
                                          internal::kMaxTwoFourWeights));
  std::array<int64_t, kMaxTensorRank> shape = {};
  std::copy(mask.shape().begin(), mask.shape().end(), shape.begin());
  shape[mask.rank() - 1] /= kColsInWord;
  absl::StatusOr<OwnedTensor> metadata = OwnedTensor::Zeros(
      DType::kUint16, absl::MakeSpan(shape.data(), mask.rank()));
  if (metadata.ok()) {
    SM_RETURN_IF_ERROR(Pack(
        mask, static_cast<uint16_t*>(metadata->mutable_view().mutable_data())));
  }
  return metadata;
}

}  // namespace sparse_matmul
