#include "tools/cli/bench.h"

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/graph.h"
#include "layers/model/run/profile.h"
#include "nlohmann/json.hpp"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/isa.h"
#include "sparse_matmul/model.h"
#include "tools/cli/chrome_trace.h"
#include "tools/cli/model_trace.h"
#include "tools/cli/report.h"
#include "tools/cli/step_timer.h"
#include "tools/cli/stream_timing.h"
#include "tools/files/output_name.h"
#include "tools/files/write_file.h"

namespace sparse_matmul::internal {
namespace {

// The table has one row for all the nodes, matrices aside, below this share.
constexpr double kSmallShare = 0.01;

struct LayerShare {
  std::string name;
  std::string operation;
  double share = 0;
};

struct Measurement {
  int threads = 0;
  StepTimes times;
  double sample_rate = 0;          // If it is known, a step is one sample.
  std::vector<LayerShare> layers;  // The nodes that take time, in order.
  std::vector<ChromeSpan> trace;   // If one was asked for.

  // Seconds of work for each second of audio.
  double RealTimeFactor() const { return times.median_us * sample_rate / 1e6; }
};

absl::StatusOr<std::vector<LayerShare>> ProfileLayers(
    const Graph& graph, const StreamTiming& timing, Device device) {
  SM_ASSIGN_OR_RETURN(
      const std::vector<double> shares,
      ProfileNodes(graph, timing.input, timing.profile_steps, device));
  std::vector<LayerShare> layers;
  for (size_t i = 0; i < shares.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (shares[i] > 0)
      layers.push_back({node.name, NameOf(node.operation), shares[i]});
  }
  return layers;
}

absl::StatusOr<Measurement> Measure(absl::Span<const uint8_t> file,
                                    const BenchOptions& options) {
  SM_ASSIGN_OR_RETURN(const Model model, Model::LoadFromMemory(file));
  SM_ASSIGN_OR_RETURN(
      const StreamTiming timing,
      TimeStream(model, options.stream, kMeasuringTime, options.steps));
  if (!timing.finite) {
    return Invalid(
        "the output overflows float32 or is NaN on inputs in [-1, 1]");
  }
  Measurement result{timing.threads, timing.times, model.sample_rate(), {}, {}};
  SM_ASSIGN_OR_RETURN(const Graph graph, ParseModel(file));
  SM_ASSIGN_OR_RETURN(result.layers,
                      ProfileLayers(graph, timing, options.stream.device));
  if (options.trace.has_value()) {
    SM_ASSIGN_OR_RETURN(result.trace,
                        TraceModel(graph, options.stream, timing));
  }
  return result;
}

nlohmann::ordered_json ToJson(const BenchOptions& options,
                              const std::string& isa,
                              const Measurement& result) {
  auto layers = nlohmann::ordered_json::array();
  for (const auto& [name, operation, share] : result.layers) {
    layers.push_back(
        {{"name", name}, {"operation", operation}, {"share", share}});
  }
  const StepTimes& times = result.times;
  nlohmann::ordered_json json = {{"model", options.model},
                                 {"device", NameOf(options.stream.device)},
                                 {"isa", isa},
                                 {"threads", result.threads},
                                 {"run", options.steps},
                                 {"median_us", times.median_us},
                                 {"p99_us", times.p99_us},
                                 {"min_us", times.min_us},
                                 {"max_us", times.max_us},
                                 {"samples", times.samples},
                                 {"steps_per_sample", times.steps_per_sample},
                                 {"layers", layers}};
  if (result.sample_rate > 0)
    json["real_time_factor"] = result.RealTimeFactor();
  return json;
}

Table TimeTable(const std::string& isa, const Measurement& result) {
  const auto microseconds = [](double us) {
    return absl::StrFormat("%.3f us", us);
  };
  const StepTimes& times = result.times;
  return {{"median", "p99", "min", "max", "isa", "threads", "samples",
           "steps a sample"},
          {microseconds(times.median_us), microseconds(times.p99_us),
           microseconds(times.min_us), microseconds(times.max_us), isa,
           std::to_string(result.threads), std::to_string(times.samples),
           std::to_string(times.steps_per_sample)}};
}

Table ShareTable(absl::Span<const LayerShare> layers) {
  const auto percent = [](double share) {
    return absl::StrFormat("%.1f%%", 100 * share);
  };
  Table table = {{"layer", "operation", "share"}};
  int others = 0;
  double others_share = 0;
  for (const auto& [name, operation, share] : layers) {
    if (share >= kSmallShare || operation == "linear") {
      table.push_back({name, operation, percent(share)});
    } else {
      ++others;
      others_share += share;
    }
  }
  if (others > 0)
    table.push_back(
        {absl::StrFormat("(%d more)", others), "", percent(others_share)});
  return table;
}

}  // namespace

absl::Status Bench(const BenchOptions& options, std::ostream& out) {
  SM_ASSIGN_OR_RETURN(const std::string isa, ActiveIsa());
  if (options.trace.has_value()) {
    SM_RETURN_IF_ERROR(CheckNotAnInput(*options.trace, {options.model}));
    SM_RETURN_IF_ERROR(CheckNotAnotherFormat(*options.trace, "a trace in JSON",
                                             {".json", ".txt"}));
    SM_RETURN_IF_ERROR(CheckWritable(*options.trace));
  }
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> file,
                      ReadFile(options.model, kMaxModelBytes));
  SM_ASSIGN_OR_RETURN(Measurement result,
                      InContext(options.model, Measure(file, options)));
  if (options.trace.has_value()) {
    const std::string json =
        ToChromeTrace(options.model, std::move(result.trace));
    SM_RETURN_IF_ERROR(WriteFile(
        *options.trace,
        {reinterpret_cast<const uint8_t*>(json.data()), json.size()}));
  }
  if (options.json) {
    PrintJson(ToJson(options, isa, result), out);
  } else {
    PrintTable(TimeTable(isa, result), out);
    if (result.sample_rate > 0) {
      out << absl::StreamFormat("Real-time factor at %g Hz: %.3g\n",
                                result.sample_rate, result.RealTimeFactor());
    }
    out << '\n';
    PrintTable(ShareTable(result.layers), out);
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
