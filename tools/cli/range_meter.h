// Measures the range that a fixed16 or int8 product loses on real inputs.
//
// Such a product cannot saturate or wrap: its input is scaled to its own peak,
// and a valid model's rows leave room for that. So it loses range at the other
// end, where inputs far below the peak round coarsely or to zero, and where a
// row's scale times the input's is too small for a float.

#ifndef TOOLS_CLI_RANGE_METER_H_
#define TOOLS_CLI_RANGE_METER_H_

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "layers/model/graph/graph.h"
#include "layers/model/run/input_scaler.h"

namespace sparse_matmul::internal {

class RangeMeter {
 public:
  // Whether `node` is a product that turns its inputs into integers.
  static bool Suits(const Node& node);

  // `node` suits, and must outlive this.
  explicit RangeMeter(const Node& node);

  // Both are finite.
  void Add(int64_t step, absl::Span<const float> input,
           absl::Span<const float> output);

  // A row for each meter, and what it means.
  static void Print(absl::Span<const RangeMeter> meters, std::ostream& out);

 private:
  void AddVector(int64_t step, absl::Span<const float> input);

  std::string name_;
  ElementType type_;
  size_t cols_;
  InputScaler scaler_;
  absl::Span<const float> column_scales_;
  absl::Span<const float> column_offsets_;
  std::vector<float> row_scales_;  // Ascending, of the rows that are not zero.
  AlignedVector<uint8_t> integers_;

  float input_peak_ = 0;
  float output_peak_ = 0;
  int64_t non_zeros_ = 0;
  int64_t zeroed_ = 0;
  int64_t flushed_rows_ = 0;
  double signal_ = 0;
  double noise_ = 0;
  double worst_ratio_ = 0;  // Of noise to signal.
  int64_t worst_step_ = 0;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_RANGE_METER_H_
