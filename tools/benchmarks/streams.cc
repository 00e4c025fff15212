#include "tools/benchmarks/streams.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <random>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "examples/vocoder/sampler.h"
#include "examples/vocoder/weights.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/internal/require.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/threading/worker_pool.h"
#include "tools/benchmarks/pinned_workers.h"

namespace sparse_matmul::internal {
namespace {

constexpr int kStepsPerConditioningVector = 20;

void RequireOk(StepResult result) {
  Require(result == StepResult::kOk, "A timed step failed");
}

// Hands out pieces of a sequence, and starts again at its end.
class Rotation {
 public:
  static absl::StatusOr<Rotation> Of(const StreamWork& work, size_t piece) {
    if (work.inputs.size() < piece) {
      return absl::InvalidArgumentError(absl::StrCat(
          work.path, " takes ", piece, " inputs, not ", work.inputs.size()));
    }
    return Rotation(work.inputs, piece);
  }

  absl::Span<const float> Next() {
    if (end_ + piece_ > values_.size()) end_ = 0;
    end_ += piece_;
    return {&values_[end_ - piece_], piece_};
  }

 private:
  Rotation(std::vector<float> values, size_t piece)
      : values_(std::move(values)), piece_(piece) {}

  std::vector<float> values_;
  size_t piece_;
  size_t end_ = 0;
};

// Options for streams whose workers are pinned, and stop when it is gone.
class PinnedOptions {
 public:
  static absl::StatusOr<PinnedOptions> For(int threads) {
    PinnedOptions pinned;
    pinned.options_.threads = threads;
    if (threads == 1) return pinned;
    std::vector<WorkerPlacement> placements;
    for (int worker = 1; worker < threads; ++worker) {
      placements.push_back({CpuOf(worker)});
    }
    SM_ASSIGN_OR_RETURN(WorkerPool pool, WorkerPool::Start(placements));
    pinned.pool_ = std::make_shared<WorkerPool>(std::move(pool));
    pinned.options_.pool = pinned.pool_.get();
    return pinned;
  }

  const StreamOptions& get() const { return options_; }

 private:
  std::shared_ptr<WorkerPool> pool_;
  StreamOptions options_;
};

// What every trial of a model file needs, for calls that take `frames` frames.
struct Rig {
  Model model;
  PinnedOptions options;
  Rotation inputs;
  std::vector<float> outputs;
};

absl::StatusOr<Rig> MakeRig(const StreamWork& work, size_t frames) {
  SM_ASSIGN_OR_RETURN(const Model model, Model::Load(work.path));
  SM_ASSIGN_OR_RETURN(PinnedOptions options, PinnedOptions::For(work.threads));
  SM_ASSIGN_OR_RETURN(Rotation inputs,
                      Rotation::Of(work, frames * model.input_size()));
  return Rig{model, std::move(options), std::move(inputs),
             std::vector<float>(frames * model.output_size())};
}

// A Trial must be copyable, and streams are not.
template <typename T>
absl::StatusOr<std::shared_ptr<T>> Shared(absl::StatusOr<T> value) {
  if (!value.ok()) return value.status();
  return std::make_shared<T>(*std::move(value));
}

absl::Status LoadAndStart(const std::string& path) {
  SM_ASSIGN_OR_RETURN(const Model model, Model::Load(path));
  return model.NewStream().status();
}

}  // namespace

absl::StatusOr<Trial> StepTrial(const StreamWork& work) {
  SM_ASSIGN_OR_RETURN(Rig rig, MakeRig(work, 1));
  std::vector<std::shared_ptr<Stream>> streams(work.count);
  for (std::shared_ptr<Stream>& stream : streams) {
    SM_ASSIGN_OR_RETURN(stream, Shared(rig.model.NewStream(rig.options.get())));
  }
  return TrialOf([rig, streams]() mutable {
    for (const std::shared_ptr<Stream>& stream : streams) {
      RequireOk(stream->Step(rig.inputs.Next(), absl::MakeSpan(rig.outputs)));
    }
  });
}

absl::StatusOr<Trial> BatchTrial(const StreamWork& work) {
  SM_ASSIGN_OR_RETURN(Rig rig, MakeRig(work, work.count));
  SM_ASSIGN_OR_RETURN(const auto batch, Shared(rig.model.NewBatch(
                                            work.count, rig.options.get())));
  return TrialOf([rig, batch]() mutable {
    RequireOk(batch->Step(rig.inputs.Next(), absl::MakeSpan(rig.outputs)));
  });
}

absl::StatusOr<Trial> RunTrial(const StreamWork& work) {
  SM_ASSIGN_OR_RETURN(Rig rig, MakeRig(work, work.count));
  SM_ASSIGN_OR_RETURN(const auto stream,
                      Shared(rig.model.NewStream(rig.options.get())));
  return TrialOf([rig, stream]() mutable {
    RequireOk(stream->Run(rig.inputs.Next(), absl::MakeSpan(rig.outputs)));
  });
}

absl::StatusOr<Trial> SamplerTrial(const StreamWork& work, bool fixed16) {
  SM_ASSIGN_OR_RETURN(const vocoder::Weights weights,
                      vocoder::ReadWeights(work.path));
  SM_ASSIGN_OR_RETURN(
      const Model model,
      vocoder::BuildSampler(
          weights, fixed16 ? WeightType::kFixed16 : WeightType::kFloat32));
  SM_ASSIGN_OR_RETURN(PinnedOptions options, PinnedOptions::For(work.threads));
  SM_ASSIGN_OR_RETURN(Rotation vectors,
                      Rotation::Of(work, weights.gru_layer.rows));
  SM_ASSIGN_OR_RETURN(const auto stream,
                      Shared(model.NewStream(options.get())));
  Rig rig = {model, std::move(options), std::move(vectors),
             std::vector<float>(model.output_size())};
  return TrialOf([rig, stream, input = std::vector<float>(model.input_size()),
                  random = std::mt19937(), step = 0]() mutable {
    if (step == 0) {
      const absl::Span<const float> conditioning = rig.inputs.Next();
      std::copy(conditioning.begin(), conditioning.end(), input.begin());
    }
    step = (step + 1) % kStepsPerConditioningVector;
    for (float& uniform : absl::MakeSpan(input).last(vocoder::kUniforms)) {
      uniform = static_cast<float>(random() >> 8) * 0x1p-24F;
    }
    RequireOk(stream->Step(input, absl::MakeSpan(rig.outputs)));
  });
}

absl::StatusOr<Trial> LoadTrial(const std::string& path) {
  SM_RETURN_IF_ERROR(LoadAndStart(path));
  return TrialOf(
      [path] { Require(LoadAndStart(path).ok(), "A timed load failed"); });
}

}  // namespace sparse_matmul::internal
