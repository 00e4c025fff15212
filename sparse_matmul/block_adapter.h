// Runs an audio model on blocks of any size, as a callback gets them.
//
//   absl::StatusOr<BlockAdapter> adapter = BlockAdapter::Create(model);
//   StepResult result = adapter->Process(input, output);

#ifndef SPARSE_MATMUL_BLOCK_ADAPTER_H_
#define SPARSE_MATMUL_BLOCK_ADAPTER_H_

#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/model.h"

namespace sparse_matmul {

// A stream of a model whose one input is a hop of samples. Use it from one
// thread at a time. Only `Create` allocates.
class SPARSE_MATMUL_EXPORT BlockAdapter {
 public:
  static absl::StatusOr<BlockAdapter> Create(const Model& model,
                                             const StreamOptions& options = {});

  // Runs a step for each hop that `input` completes. If the model's first
  // output is a hop of samples too, `output` may be as long as `input`, and may
  // be the same buffer. Otherwise it is empty.
  StepResult Process(absl::Span<const float> input,
                     absl::Span<float> output) noexcept;

  // All the outputs of the latest step, such as a detector's verdict. They are
  // zero before the first.
  absl::Span<const float> last_step() const { return results_; }

  // The samples by which the output trails the input: the model's own, and one
  // less than a hop.
  int latency() const { return latency_; }

  void Reset() noexcept;

  // As in Stream.
  const absl::Status& device_status() const { return stream_.device_status(); }

 private:
  BlockAdapter(const Model& model, Stream stream);

  Stream stream_;
  std::vector<float> hop_;
  size_t filled_ = 0;
  std::vector<float> results_;
  bool gives_samples_;
  int latency_;
};

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_BLOCK_ADAPTER_H_
