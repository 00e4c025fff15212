// Multiplies the caller's arrays by a 2:4 matrix, with the same meaning on
// every device and ISA.
//
// Kernels multiply some absent weights as zeros, and skip some zeros that are
// kept. That only shows if an input is infinite or NaN. So they get a finite
// stand-in, and the engine adds the true terms itself.

#ifndef LAYERS_NM_ENGINE_H_
#define LAYERS_NM_ENGINE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "layers/nm/product.h"
#include "layers/nm/strided.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"
#include "sparse_matmul/layers/nm_matrix.h"

namespace sparse_matmul::internal {

// Call `Start` once, and then `Load` before `Multiply`. After an error from
// either, it is of no more use.
class NmEngine {
 public:
  // The sizes are within the limits, and may be zero.
  NmEngine(NmShape shape, std::optional<DType> input_type)
      : shape_(shape), input_type_(input_type) {}
  NmEngine(const NmEngine&) = delete;
  NmEngine& operator=(const NmEngine&) = delete;
  ~NmEngine();

  // Takes threads and scratch, of which it needs less for few `most_columns`.
  absl::Status Start(const NmPlacement& placement, int64_t most_columns);

  // Replaces the matrix.
  absl::Status Load(const NmWeights& weights);

  // The types and sizes have been checked. Any number of columns works.
  absl::Status Multiply(const Vectors& input, int64_t columns,
                        const Vectors& output);

  NmShape shape() const { return shape_; }
  std::optional<DType> input_type() const { return input_type_; }
  int threads() const { return product_->threads(); }

 private:
  bool empty() const { return shape_.rows == 0 || shape_.cols == 0; }

  // Fills `signs_`, and returns the bits that any value has as a float.
  uint32_t RecordSigns(const NmWeights& weights);

  // Puts a 1 of the same sign in place of each value that is not finite, and
  // returns whether there were any.
  bool MakeFinite(float* column) const;

  // Adds to `sums` the terms of the values in `column` that are not finite.
  void AddTermsNotFinite(const float* column, float* sums);

  const NmShape shape_;
  const std::optional<DType> input_type_;
  const KernelTable* kernels_ = nullptr;
  std::unique_ptr<NmProduct> product_;
  int group_ = 1;  // The columns that `input_` and `output_` have room for.
  AlignedVector<float> input_;
  AlignedVector<float> output_;
  std::vector<uint8_t> signs_;  // Two bits for each dense weight, by rows.
  std::vector<int> not_finite_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_NM_ENGINE_H_
