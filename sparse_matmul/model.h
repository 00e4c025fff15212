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

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "sparse_matmul/device.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/metadata.h"
#include "sparse_matmul/threading/worker_pool.h"

namespace sparse_matmul {

namespace internal {
class Executor;
class LoadedModel;
struct ModelMaker;
}  // namespace internal

// One input or output of a model.
struct PortInfo {
  std::string name;
  int size = 0;    // Floats in one step.
  int offset = 0;  // Where they start in a step's buffer.
};

// Not an absl::Status, because a failed one allocates.
enum class [[nodiscard]] StepResult{
    kOk,
    // A buffer has the wrong length, a batch has no such stream, or the stream
    // was moved from. Nothing was read or written.
    kWrongSize,
    // An input, output or state holds NaN or infinity. The step ran, so its
    // outputs are meaningless, and so is any state until `Reset`.
    kNotFinite,
    // Only with Device::kCuda: the GPU failed, and `device_status` says how.
    // Outputs and state are as after kNotFinite.
    kDeviceError,
};

struct StreamOptions {
  // The most threads that a step may use, the caller's included. A model too
  // small to gain, or a process with fewer CPUs, uses fewer.
  int threads = 1;
  // Uses exactly that many, and shares every product among them, even where
  // that is slower. For tests and measurements.
  bool exact_threads = false;
  // Borrows these workers, and starts none. The pool's size then bounds
  // `threads`, in place of the number of CPUs.
  const WorkerPool* pool = nullptr;
  // kCuda runs the float16, bfloat16 and int8 2:4 products on the calling
  // thread's current GPU, and the rest on the CPU. A step then makes system
  // calls and may block: the promises below are for kCpu.
  Device device = Device::kCpu;
};

// One run of a model: its state, scratch memory and workers. Use it from one
// thread at a time. It may outlive its Model. In the child of a fork, which has
// none of its workers, it runs on its caller alone.
class SPARSE_MATMUL_EXPORT Stream {
 public:
  // Moving leaves `other` with no threads, and no buffer fits it.
  Stream(Stream&& other) noexcept;
  Stream& operator=(Stream&& other) noexcept;
  ~Stream();

  // Runs one step. Each buffer holds the model's inputs or outputs end to end,
  // in their listed order, at any alignment. One buffer may serve for both.
  //
  // Neither this nor the functions below it allocate, take a mutex, log or
  // throw. A step treats denormals as zero, and restores the caller's
  // floating-point mode.
  StepResult Step(absl::Span<const float> input,
                  absl::Span<float> output) noexcept;

  // Runs as many steps as the buffers hold, one after another, with exactly the
  // results of calling `Step` for each. All run even if one is not finite. It
  // is often faster, as layers that are not recurrent take several steps at
  // once.
  StepResult Run(absl::Span<const float> inputs,
                 absl::Span<float> outputs) noexcept;

  // Returns the state to what it was before the first step.
  void Reset() noexcept;

  // Copy `Model::state_size()` floats out of or into the stream. Any stream of
  // the same model can carry on from a saved state. One that is not finite is
  // not restored.
  StepResult SaveState(absl::Span<float> state) const noexcept;
  StepResult RestoreState(absl::Span<const float> state) noexcept;

  // The threads that a step runs on, the caller's included.
  int threads() const;

  // Why the last `Step` or `Run` gave kDeviceError, or OK if it did not.
  const absl::Status& device_status() const;

 private:
  friend class Model;
  explicit Stream(std::unique_ptr<internal::Executor> executor);

  std::unique_ptr<internal::Executor> executor_;
};

// Independent streams of one model that step together, so that up to eight of
// them share each read of a weight. Each keeps a Stream's promises and gives
// its results: exactly with integer weights, and to within rounding with float.
class SPARSE_MATMUL_EXPORT StreamBatch {
 public:
  // Moving leaves `other` with no streams, and no buffer fits it.
  StreamBatch(StreamBatch&& other) noexcept;
  StreamBatch& operator=(StreamBatch&& other) noexcept;
  ~StreamBatch();

  // Runs one step of every stream. Each buffer holds what `Stream::Step` takes,
  // for each stream in turn. One that is not finite does not affect the others.
  StepResult Step(absl::Span<const float> inputs,
                  absl::Span<float> outputs) noexcept;

  // How one stream, numbered from zero, fared in the last step.
  StepResult LastResult(int stream) const noexcept;

  // As in Stream, for one stream.
  StepResult Reset(int stream) noexcept;
  StepResult SaveState(int stream, absl::Span<float> state) const noexcept;
  StepResult RestoreState(int stream, absl::Span<const float> state) noexcept;

  int streams() const;
  int threads() const;
  const absl::Status& device_status() const;

 private:
  friend class Model;
  explicit StreamBatch(std::unique_ptr<internal::Executor> executor);

  std::unique_ptr<internal::Executor> executor_;
};

// Immutable weights. Copies are cheap, and threads may share one freely. One
// that was moved from has no inputs, outputs or state, and makes no streams.
class SPARSE_MATMUL_EXPORT Model {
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

  // The length of a saved state.
  int state_size() const;

  // The steps that pass before the outputs hold the model's first frame, if it
  // looks ahead or has to warm up. Where a step has several frames this may be
  // a fraction: 0.25 of 160 samples is 40.
  double latency() const;

  // That of the audio which it was made for, in Hz, or 0 if it does not say.
  double sample_rate() const;

  // What its source said about it, such as "loudness". Running never uses this.
  absl::Span<const MetadataEntry> metadata() const;
  // Null if there is no such key.
  const MetadataEntry* FindMetadata(absl::string_view key) const;

  // Does all the allocation that stepping needs, and starts any threads.
  absl::StatusOr<Stream> NewStream(const StreamOptions& options) const;
  absl::StatusOr<Stream> NewStream(int threads = 1) const {
    return NewStream(StreamOptions{threads});
  }
  absl::StatusOr<StreamBatch> NewBatch(int streams,
                                       const StreamOptions& options = {}) const;

 private:
  friend struct internal::ModelMaker;
  explicit Model(std::shared_ptr<const internal::LoadedModel> loaded);

  std::shared_ptr<const internal::LoadedModel> loaded_;
};

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_MODEL_H_
