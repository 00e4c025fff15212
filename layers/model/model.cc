#include "sparse_matmul/model.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/graph.h"
#include "layers/model/make_model.h"
#include "layers/model/plan/offload.h"
#include "layers/model/plan/plan.h"
#include "layers/model/plan/sharing.h"
#include "layers/model/port_info.h"
#include "layers/model/run/executor.h"
#include "numerics/kernels/kernel_table.h"
#include "numerics/platform/platform.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul {
namespace internal {

class LoadedModel {
 public:
  explicit LoadedModel(Graph graph)
      : graph_(std::make_shared<Graph>(std::move(graph))),
        inputs_(InfoOf(*graph_, graph_->inputs)),
        outputs_(InfoOf(*graph_, graph_->outputs)) {}

  const Graph& graph() const { return *graph_; }
  absl::Span<const PortInfo> inputs() const { return inputs_; }
  absl::Span<const PortInfo> outputs() const { return outputs_; }

  // Streams that are alive together share their packed weights.
  std::shared_ptr<const Plan> PlanFor(const PlanOptions& options,
                                      const KernelTable& kernels) const {
    std::unique_lock<std::mutex> lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock()) {
      // A fork may have left the thread that holds it behind.
      if (fork_depth_ != ForkDepth())
        return std::make_shared<Plan>(graph_, options, kernels);
      lock.lock();
    }
    std::weak_ptr<const Plan>& known =
        plans_[{options.workers, options.share_everything, options.lone_stream,
                options.use, options.gpu, &kernels}];
    std::shared_ptr<const Plan> plan = known.lock();
    if (plan == nullptr) {
      plan = std::make_shared<Plan>(graph_, options, kernels);
      if (!plan->model.status().ok()) return plan;  // It may work next time.
      known = plan;
    }
    return latest_ = plan;
  }

 private:
  const std::shared_ptr<const Graph> graph_;
  const std::vector<PortInfo> inputs_;
  const std::vector<PortInfo> outputs_;
  const int fork_depth_ = ForkDepth();

  mutable std::mutex mutex_;
  mutable std::map<
      std::tuple<int, bool, bool, PackFor, const Gpu*, const KernelTable*>,
      std::weak_ptr<const Plan>>
      plans_;
  // Kept, so that making one stream after another packs only once.
  mutable std::shared_ptr<const Plan> latest_;
};

Model ModelMaker::Of(Graph graph) {
  return Model(std::make_shared<LoadedModel>(std::move(graph)));
}

const Graph* ModelMaker::GraphOf(const Model& model) {
  return model.loaded_ ? &model.loaded_->graph() : nullptr;
}

}  // namespace internal

namespace {

absl::StatusOr<std::unique_ptr<internal::Executor>> NewExecutor(
    const internal::LoadedModel* loaded, int streams,
    const StreamOptions& options) {
  if (loaded == nullptr)
    return absl::FailedPreconditionError("the model was moved from");
  const internal::LoadedModel& model = *loaded;
  const int threads = options.threads;
  if (threads < 1 || threads > internal::kMaxThreads) {
    return absl::InvalidArgumentError(absl::StrCat("a stream runs on 1 to ",
                                                   internal::kMaxThreads,
                                                   " threads, not ", threads));
  }
  SM_ASSIGN_OR_RETURN(const internal::KernelTable* kernels,
                      internal::ActiveKernels());
  const WorkerPool* pool = options.pool;
  SM_ASSIGN_OR_RETURN(const internal::Gpu* gpu,
                      internal::GpuFor(model.graph(), options.device));
  int workers = internal::kHasThreads ? threads : 1;
  if (workers > 1 && !options.exact_threads) {
    workers = std::min(
        {workers, pool != nullptr ? pool->size() + 1 : DefaultThreads(),
         internal::UsefulWorkers(model.graph(), /*offload=*/gpu != nullptr)});
  }
  std::unique_ptr<internal::Executor> one_thread_fallback;
  if (pool != nullptr && workers > 1) {
    StreamOptions alone;
    alone.device = options.device;
    SM_ASSIGN_OR_RETURN(one_thread_fallback,
                        NewExecutor(loaded, streams, alone));
  }
  const internal::PlanOptions plan{workers, options.exact_threads,
                                   /*lone_stream=*/streams == 1,
                                   streams == 1 ? internal::PackFor::kOneColumn
                                                : internal::PackFor::kBatches,
                                   gpu};
  return internal::Executor::Create(model.PlanFor(plan, *kernels), streams,
                                    pool, std::move(one_thread_fallback));
}

}  // namespace

Model::Model(std::shared_ptr<const internal::LoadedModel> loaded)
    : loaded_(std::move(loaded)) {}

absl::StatusOr<Model> Model::Load(const std::string& path) {
  SM_ASSIGN_OR_RETURN(internal::Graph graph, internal::ReadModelFile(path));
  return internal::ModelMaker::Of(std::move(graph));
}

absl::StatusOr<Model> Model::LoadFromMemory(absl::Span<const uint8_t> bytes) {
  SM_ASSIGN_OR_RETURN(internal::Graph graph, internal::ParseModel(bytes));
  return internal::ModelMaker::Of(std::move(graph));
}

absl::Span<const PortInfo> Model::inputs() const {
  return loaded_ ? loaded_->inputs() : absl::Span<const PortInfo>();
}

absl::Span<const PortInfo> Model::outputs() const {
  return loaded_ ? loaded_->outputs() : absl::Span<const PortInfo>();
}

int Model::input_size() const {
  if (!loaded_) return 0;
  return internal::TotalSize(loaded_->graph(), loaded_->graph().inputs);
}

int Model::output_size() const {
  if (!loaded_) return 0;
  return internal::TotalSize(loaded_->graph(), loaded_->graph().outputs);
}

int Model::state_size() const {
  return loaded_ ? internal::StateSize(loaded_->graph()) : 0;
}

double Model::latency() const {
  return loaded_ ? internal::LatencyOf(loaded_->graph()) : 0;
}

double Model::sample_rate() const {
  return loaded_ ? loaded_->graph().description.sample_rate : 0;
}

absl::Span<const MetadataEntry> Model::metadata() const {
  if (!loaded_) return {};
  return loaded_->graph().description.metadata;
}

const MetadataEntry* Model::FindMetadata(absl::string_view key) const {
  for (const MetadataEntry& entry : metadata()) {
    if (entry.key == key) return &entry;
  }
  return nullptr;
}

absl::StatusOr<Stream> Model::NewStream(const StreamOptions& options) const {
  SM_ASSIGN_OR_RETURN(auto executor, NewExecutor(loaded_.get(), 1, options));
  return Stream(std::move(executor));
}

absl::StatusOr<StreamBatch> Model::NewBatch(
    int streams, const StreamOptions& options) const {
  if (streams < 1 || streams > internal::kMaxStreams) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a batch has 1 to ", internal::kMaxStreams, " streams, not ", streams));
  }
  SM_ASSIGN_OR_RETURN(auto executor,
                      NewExecutor(loaded_.get(), streams, options));
  return StreamBatch(std::move(executor));
}

}  // namespace sparse_matmul
