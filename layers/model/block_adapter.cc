#include "sparse_matmul/block_adapter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul {

absl::StatusOr<BlockAdapter> BlockAdapter::Create(
    const Model& model, const StreamOptions& options) {
  SM_ASSIGN_OR_RETURN(Stream stream, model.NewStream(options));
  if (model.inputs().size() != 1)
    return internal::Invalid("the model has ", model.inputs().size(),
                             " inputs, but must take only samples");
  return BlockAdapter(model, std::move(stream));
}

BlockAdapter::BlockAdapter(const Model& model, Stream stream)
    : stream_(std::move(stream)),
      hop_(model.input_size()),
      results_(model.output_size()),
      gives_samples_(model.outputs()[0].size == model.input_size()),
      latency_(static_cast<int>(
          std::min(std::round((model.latency() + 1) * model.input_size()) - 1,
                   0x1p30))) {}

StepResult BlockAdapter::Process(absl::Span<const float> input,
                                 absl::Span<float> output) noexcept {
  if (hop_.empty() ||
      (!output.empty() && (!gives_samples_ || output.size() != input.size())))
    return StepResult::kWrongSize;
  // Run is many times faster than a step for each sample.
  if (results_.size() == 1 && hop_.size() == 1 && !output.empty()) {
    const StepResult result = stream_.Run(input, output);
    results_[0] = output.back();
    return result;
  }
  StepResult result = StepResult::kOk;
  for (size_t at = 0; at < input.size();) {
    const size_t count = std::min(input.size() - at, hop_.size() - filled_);
    const bool completes = filled_ + count == hop_.size();
    std::copy_n(&input[at], count, &hop_[filled_]);
    // A hop's last sample already gets the first of that hop's result.
    if (!output.empty())
      std::copy_n(results_.data() + filled_ + 1, completes ? count - 1 : count,
                  &output[at]);
    at += count;
    filled_ = completes ? 0 : filled_ + count;
    if (!completes) break;
    result = std::max(result, stream_.Step(hop_, absl::MakeSpan(results_)));
    if (!output.empty()) output[at - 1] = results_[0];
  }
  return result;
}

void BlockAdapter::Reset() noexcept {
  stream_.Reset();
  filled_ = 0;
  std::fill(results_.begin(), results_.end(), 0);
}

}  // namespace sparse_matmul
