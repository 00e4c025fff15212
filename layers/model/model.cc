#include "sparse_matmul/model.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "layers/model/executor.h"
#include "layers/model/graph.h"
#include "layers/model/model_file.h"
#include "layers/model/plan.h"
#include "layers/model/sharing.h"
#include "layers/status_macros.h"
#include "numerics/kernels/kernel_table.h"
#include "threading/platform.h"

namespace sparse_matmul {
namespace internal {

class LoadedModel {
 public:
  explicit LoadedModel(Graph graph)
      : graph_(std::make_shared<Graph>(std::move(graph))),
        inputs_(Describe(graph_->inputs)),
        outputs_(Describe(graph_->outputs)) {}

  const Graph& graph() const { return *graph_; }
  absl::Span<const PortInfo> inputs() const { return inputs_; }
  absl::Span<const PortInfo> outputs() const { return outputs_; }

  // Streams that are alive together share their packed weights.
  std::shared_ptr<const Plan> PlanFor(const PlanOptions& options,
                                      const KernelTable& kernels) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::weak_ptr<const Plan>& known =
        plans_[{options.workers, options.share_everything, &kernels}];
    std::shared_ptr<const Plan> plan = known.lock();
    if (plan == nullptr) {
      known = plan = std::make_shared<Plan>(MakePlan(graph_, options, kernels));
    }
    return latest_ = plan;
  }

 private:
  std::vector<PortInfo> Describe(const std::vector<Port>& ports) const {
    std::vector<PortInfo> infos;
    infos.reserve(ports.size());
    int offset = 0;
    for (const Port& port : ports) {
      infos.push_back({port.name, graph_->value_sizes[port.value], offset});
      offset += infos.back().size;
    }
    return infos;
  }

  const std::shared_ptr<const Graph> graph_;
  const std::vector<PortInfo> inputs_;
  const std::vector<PortInfo> outputs_;

  mutable std::mutex mutex_;
  mutable std::map<std::tuple<int, bool, const KernelTable*>,
                   std::weak_ptr<const Plan>>
      plans_;
  // Kept, so that making one stream after another packs only once.
  mutable std::shared_ptr<const Plan> latest_;
};

}  // namespace internal

namespace {

int TotalSize(absl::Span<const PortInfo> ports) {
  return ports.back().offset + ports.back().size;
}

}  // namespace

Stream::Stream(std::unique_ptr<internal::Executor> executor)
    : executor_(std::move(executor)) {}
Stream::Stream(Stream&& other) noexcept = default;
Stream& Stream::operator=(Stream&& other) noexcept = default;
Stream::~Stream() = default;

StepResult Stream::Step(absl::Span<const float> input,
                        absl::Span<float> output) noexcept {
  return executor_->Run(input, output, 1);
}

StepResult Stream::Run(absl::Span<const float> inputs,
                       absl::Span<float> outputs) noexcept {
  return executor_->Run(inputs, outputs,
                        inputs.size() / executor_->input_size());
}

void Stream::Reset() noexcept { executor_->Reset(); }

StepResult Stream::SaveState(absl::Span<float> state) const noexcept {
  return executor_->SaveState(state);
}

StepResult Stream::RestoreState(absl::Span<const float> state) noexcept {
  return executor_->RestoreState(state);
}

int Stream::threads() const { return executor_->threads(); }

Model::Model(std::shared_ptr<const internal::LoadedModel> loaded)
    : loaded_(std::move(loaded)) {}

absl::StatusOr<Model> Model::Load(const std::string& path) {
  SM_ASSIGN_OR_RETURN(internal::Graph graph, internal::ReadModelFile(path));
  return Model(std::make_shared<internal::LoadedModel>(std::move(graph)));
}

absl::StatusOr<Model> Model::LoadFromMemory(absl::Span<const uint8_t> bytes) {
  SM_ASSIGN_OR_RETURN(internal::Graph graph, internal::ParseModel(bytes));
  return Model(std::make_shared<internal::LoadedModel>(std::move(graph)));
}

absl::Span<const PortInfo> Model::inputs() const { return loaded_->inputs(); }
absl::Span<const PortInfo> Model::outputs() const { return loaded_->outputs(); }

int Model::input_size() const { return TotalSize(inputs()); }
int Model::output_size() const { return TotalSize(outputs()); }

int Model::state_size() const {
  size_t size = 0;
  for (const internal::State& state : loaded_->graph().states)
    size += state.initial.size();
  return static_cast<int>(size);
}

absl::StatusOr<Stream> Model::NewStream(const StreamOptions& options) const {
  const int threads = options.threads;
  if (threads < 1 || threads > internal::kMaxThreads) {
    return absl::InvalidArgumentError(absl::StrCat("a stream runs on 1 to ",
                                                   internal::kMaxThreads,
                                                   " threads, not ", threads));
  }
  SM_ASSIGN_OR_RETURN(const internal::KernelTable* kernels,
                      internal::ActiveKernels());
  const int workers =
      options.exact_threads
          ? threads
          : std::min({threads, internal::AvailableCpus(),
                      internal::UsefulWorkers(loaded_->graph())});
  SM_ASSIGN_OR_RETURN(auto executor,
                      internal::Executor::Create(loaded_->PlanFor(
                          {workers, options.exact_threads}, *kernels)));
  return Stream(std::move(executor));
}

}  // namespace sparse_matmul
