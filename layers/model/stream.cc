// Stream and StreamBatch, which sparse_matmul/model.h declares.

#include <memory>
#include <utility>

#include "layers/model/executor.h"
#include "sparse_matmul/model.h"

namespace sparse_matmul {

Stream::Stream(std::unique_ptr<internal::Executor> executor)
    : executor_(std::move(executor)) {}
Stream::Stream(Stream&& other) noexcept = default;
Stream& Stream::operator=(Stream&& other) noexcept = default;
Stream::~Stream() = default;

StepResult Stream::Step(absl::Span<const float> input,
                        absl::Span<float> output) noexcept {
  return executor_->Step(input, output);
}

StepResult Stream::Run(absl::Span<const float> inputs,
                       absl::Span<float> outputs) noexcept {
  return executor_->Run(inputs, outputs);
}

void Stream::Reset() noexcept { (void)executor_->Reset(0); }

StepResult Stream::SaveState(absl::Span<float> state) const noexcept {
  return executor_->SaveState(0, state);
}

StepResult Stream::RestoreState(absl::Span<const float> state) noexcept {
  return executor_->RestoreState(0, state);
}

int Stream::threads() const { return executor_->threads(); }

const absl::Status& Stream::device_status() const {
  return executor_->device_status();
}

StreamBatch::StreamBatch(std::unique_ptr<internal::Executor> executor)
    : executor_(std::move(executor)) {}
StreamBatch::StreamBatch(StreamBatch&& other) noexcept = default;
StreamBatch& StreamBatch::operator=(StreamBatch&& other) noexcept = default;
StreamBatch::~StreamBatch() = default;

StepResult StreamBatch::Step(absl::Span<const float> inputs,
                             absl::Span<float> outputs) noexcept {
  return executor_->Step(inputs, outputs);
}

StepResult StreamBatch::LastResult(int stream) const noexcept {
  return executor_->LastResult(stream);
}

StepResult StreamBatch::Reset(int stream) noexcept {
  return executor_->Reset(stream);
}

StepResult StreamBatch::SaveState(int stream,
                                  absl::Span<float> state) const noexcept {
  return executor_->SaveState(stream, state);
}

StepResult StreamBatch::RestoreState(int stream,
                                     absl::Span<const float> state) noexcept {
  return executor_->RestoreState(stream, state);
}

int StreamBatch::streams() const { return executor_->streams(); }
int StreamBatch::threads() const { return executor_->threads(); }

const absl::Status& StreamBatch::device_status() const {
  return executor_->device_status();
}

}  // namespace sparse_matmul
