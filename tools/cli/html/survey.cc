#include "tools/cli/html/survey.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "layers/model/file/model_file.h"
#include "layers/model/plan/plan.h"
#include "layers/model/plan/sharing.h"
#include "layers/model/run/profile.h"
#include "numerics/kernels/kernel_table.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/isa.h"
#include "sparse_matmul/threading/worker_pool.h"
#include "tools/cli/stream_timing.h"

namespace sparse_matmul::internal {
namespace {

// Shorter than bench's, since the page has no use for the tail.
constexpr std::chrono::milliseconds kTimingDuration(150);

struct Timings {
  StreamTiming alone;  // On one thread.
  StreamTiming asked;
};

absl::StatusOr<Timings> TimeModel(absl::Span<const uint8_t> file,
                                  const StreamOptions& options) {
  SM_ASSIGN_OR_RETURN(const Model model, Model::LoadFromMemory(file));
  Timings timings;
  SM_ASSIGN_OR_RETURN(timings.asked,
                      TimeStream(model, options, kTimingDuration));
  timings.alone = timings.asked;
  if (timings.asked.threads > 1) {
    SM_ASSIGN_OR_RETURN(timings.alone, TimeStream(model, {}, kTimingDuration));
  }
  return timings;
}

int64_t CountNonZeros(const BlockCsr& matrix) {
  const size_t size = SizeOf(matrix.type);
  int64_t non_zeros = 0;
  for (size_t at = 0; at < matrix.values.size(); at += size)
    non_zeros += IsZero(matrix.type, &matrix.values[at]) ? 0 : 1;
  return non_zeros;
}

std::vector<Survey::Layer> CountLayers(const Graph& graph) {
  std::vector<Survey::Layer> layers;
  double bytes = 0;
  for (const LayerSummary& summary : SummarizeLayers(graph)) {
    Survey::Layer& layer = layers.emplace_back();
    static_cast<LayerSummary&>(layer) = summary;
    const BlockCsr& weights = layer.matrix->weights;
    for (int row = 0; row < weights.rows; ++row)
      layer.stored += StoredInRow(weights, row);
    layer.zeros = layer.stored - CountNonZeros(weights);
    bytes += static_cast<double>(layer.bytes);
  }
  for (Survey::Layer& layer : layers)
    layer.byte_share = static_cast<double>(layer.bytes) / bytes;
  return layers;
}

absl::Status AddTimeShares(const StreamTiming& timing, Survey& survey) {
  const Graph& graph = *survey.graph;
  SM_ASSIGN_OR_RETURN(const std::vector<double> shares,
                      ProfileNodes(graph, timing.input, timing.profile_steps));
  auto layer = survey.layers.begin();
  for (size_t i = 0; i < shares.size(); ++i) {
    const Operation& operation = graph.nodes[i].operation;
    if (LayerOf(graph.nodes[i]) != nullptr) {
      layer++->time_share = shares[i];
    } else {
      Survey::Operations& others = survey.others[NameOf(operation)];
      ++others.count;
      others.time_share += shares[i];
    }
  }
  return absl::OkStatus();
}

// Makes the plan that the stream of `timing` ran.
absl::Status AddWorkers(const StreamTiming& timing, Survey& survey) {
  SM_ASSIGN_OR_RETURN(const KernelTable* kernels, ActiveKernels());
  auto plan = std::make_unique<Plan>(
      survey.graph, PlanOptions{timing.threads, survey.options.exact_threads},
      *kernels);
  std::map<const Matrix*, RowSplit> splits = SplitsOf(plan->model);
  for (Survey::Layer& layer : survey.layers)
    layer.split = std::move(splits.at(layer.matrix));

  SM_ASSIGN_OR_RETURN(
      const std::vector<double> busy_us,
      ProfileWorkers(std::move(plan), timing.input, timing.profile_steps));
  for (int worker = 0; worker < timing.threads; ++worker) {
    int64_t weights = 0;
    for (const Survey::Layer& layer : survey.layers)
      weights += layer.split.weights[worker];
    survey.workers.push_back({weights, busy_us[worker]});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Survey> SurveyModel(absl::Span<const uint8_t> file,
                                   const StreamOptions& options) {
  // First, so that there is only one copy of the graph at a time.
  SM_ASSIGN_OR_RETURN(const Timings timings, TimeModel(file, options));
  SM_ASSIGN_OR_RETURN(Graph graph, ParseModel(file));

  Survey survey;
  survey.graph = std::make_shared<Graph>(std::move(graph));
  survey.file_bytes = file.size();
  survey.layers = CountLayers(*survey.graph);
  SM_ASSIGN_OR_RETURN(survey.isa, ActiveIsa());
  survey.finite = timings.alone.finite && timings.asked.finite;
  survey.one_thread_us = timings.alone.times.median_us;
  survey.options = options;
  survey.cpus = DefaultThreads();
  survey.useful_workers = UsefulWorkers(*survey.graph);
  survey.step_us = timings.asked.times.median_us;
  SM_RETURN_IF_ERROR(AddTimeShares(timings.alone, survey));
  SM_RETURN_IF_ERROR(AddWorkers(timings.asked, survey));
  return survey;
}

}  // namespace sparse_matmul::internal
