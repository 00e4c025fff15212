// Stream and StreamBatch, which sparse_matmul/model.h declares. One that was
// moved from has no executor.

#include <memory>
#include <utility>

#include "layers/model/run/executor.h"
#include "sparse_matmul/model.h"

namespace sparse_matmul {
namespace {

const absl::Status& DeviceStatus(const internal::Executor* executor) {
  static const absl::Status kOk;
  return executor != nullptr ? executor->device_status() : kOk;
}

}  // namespace

Stream::Stream(std::unique_ptr<internal::Executor> executor)
    : executor_(std::move(executor)) {}
Stream::Stream(Stream&& other) noexcept = default;
Stream& Stream::operator=(Stream&& other) noexcept = default;
Stream::~Stream() = default;

StepResult Stream::Step(absl::Span<const float> input,
                        absl::Span<float> output) noexcept {
  return executor_ ? executor_->Step(input, output) : StepResult::kWrongSize;
}

StepResult Stream::Run(absl::Span<const float> inputs,
                       absl::Span<float> outputs) noexcept {
  return executor_ ? executor_->Run(inputs, outputs) : StepResult::kWrongSize;
}

void Stream::Reset() noexcept {
  if (executor_) (void)executor_->Reset(0);
}

StepResult Stream::SaveState(absl::Span<float> state) const noexcept {
  return executor_ ? executor_->SaveState(0, state) : StepResult::kWrongSize;
}

StepResult Stream::RestoreState(absl::Span<const float> state) noexcept {
  return executor_ ? executor_->RestoreState(0, state) : StepResult::kWrongSize;
}

int Stream::threads() const { return executor_ ? executor_->threads() : 0; }

const absl::Status& Stream::device_status() const {
  return DeviceStatus(executor_.get());
}

StreamBatch::StreamBatch(std::unique_ptr<internal::Executor> executor)
    : executor_(std::move(executor)) {}
StreamBatch::StreamBatch(StreamBatch&& other) noexcept = default;
StreamBatch& StreamBatch::operator=(StreamBatch&& other) noexcept = default;
StreamBatch::~StreamBatch() = default;

StepResult StreamBatch::Step(absl::Span<const float> inputs,
                             absl::Span<float> outputs) noexcept {
  return executor_ ? executor_->Step(inputs, outputs) : StepResult::kWrongSize;
}

StepResult StreamBatch::LastResult(int stream) const noexcept {
  return executor_ ? executor_->LastResult(stream) : StepResult::kWrongSize;
}

StepResult StreamBatch::Reset(int stream) noexcept {
  return executor_ ? executor_->Reset(stream) : StepResult::kWrongSize;
}

StepResult StreamBatch::SaveState(int stream,
                                  absl::Span<float> state) const noexcept {
  return executor_ ? executor_->SaveState(stream, state)
                   : StepResult::kWrongSize;
}

StepResult StreamBatch::RestoreState(int stream,
                                     absl::Span<const float> state) noexcept {
  return executor_ ? executor_->RestoreState(stream, state)
                   : StepResult::kWrongSize;
}

int StreamBatch::streams() const {
  return executor_ ? executor_->streams() : 0;
}
int StreamBatch::threads() const {
  return executor_ ? executor_->threads() : 0;
}

const absl::Status& StreamBatch::device_status() const {
  return DeviceStatus(executor_.get());
}

}  // namespace sparse_matmul
