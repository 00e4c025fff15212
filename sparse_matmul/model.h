// Runs a model file, as written by `sparse-matmul convert`, one step at a time.
//
//   absl::StatusOr<Model> model = Model::Load("layer.smm");
//   absl::StatusOr<Stream> stream = model->NewStream(/*threads=*/2);
//   StepResult result = stream->Step(input, absl::MakeSpan(output));

#ifndef SPARSE_MATMUL_MODEL_H_
#define SPARSE_MATMUL_MODEL_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace sparse_matmul {

namespace internal {
class Executor;
class LoadedModel;
}  // namespace internal

// One input or output of a model.
struct PortInfo {
  std::string name;
  int size = 0;  // Floats in one step.
};

// Not an absl::Status, because a failed one allocates.
enum class [[nodiscard]] StepResult{
    kOk,
    // A buffer has the wrong length. Nothing was read or written.
    kWrongSize,
    // An input or output holds NaN or infinity. The step ran, so its outputs
    // are meaningless, and so is any state until `Reset`.
    kNotFinite,
};

// One run of a model: its state, scratch memory and workers. Use it from one
// thread at a time. It may outlive its Model.
class Stream {
 public:
  Stream(Stream&& other) noexcept;
  Stream& operator=(Stream&& other) noexcept;
  ~Stream();

  // Runs one step. Each buffer holds the model's inputs or outputs end to end,
  // in their listed order, and needs no special alignment. Never allocates,
  // takes a mutex, logs or throws.
  StepResult Step(absl::Span<const float> input,
                  absl::Span<float> output) noexcept;

  // Returns the state to what it was before the first step.
  void Reset() noexcept;

  // The threads that a step runs on, the caller's included.
  int threads() const;

 private:
  friend class Model;
  explicit Stream(std::unique_ptr<internal::Executor> executor);

  std::unique_ptr<internal::Executor> executor_;
};

// Immutable weights. Copies are cheap, and threads may share one freely.
class Model {
 public:
  // Reads and verifies a model. An error names the file and the cause.
  static absl::StatusOr<Model> Load(const std::string& path);

  // The same, from the contents of a file. `bytes` is not kept.
  static absl::StatusOr<Model> LoadFromMemory(absl::Span<const uint8_t> bytes);

  absl::Span<const PortInfo> inputs() const;
  absl::Span<const PortInfo> outputs() const;

  // The lengths of the buffers that `Stream::Step` takes.
  int input_size() const;
  int output_size() const;

  // Does all the allocation that stepping needs. `threads` is an upper bound: a
  // model too small to gain, or a process with fewer CPUs, uses fewer.
  absl::StatusOr<Stream> NewStream(int threads = 1) const;

 private:
  explicit Model(std::shared_ptr<const internal::LoadedModel> loaded);

  std::shared_ptr<const internal::LoadedModel> loaded_;
};

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_MODEL_H_
