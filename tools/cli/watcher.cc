#include "tools/cli/watcher.h"

#include <algorithm>
#include <cmath>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {

absl::StatusOr<Watcher> Watcher::Create(Graph& graph,
                                        const WatchOptions& options,
                                        std::ostream& out) {
  Watcher watcher(options.check_finite, out);
  SM_ASSIGN_OR_RETURN(watcher.printed_, FindValues(graph, options.print));
  for (const Port& port : graph.outputs) {
    const size_t size = graph.value_sizes[port.value];
    watcher.places_[port.value] = {watcher.output_size_, size};
    watcher.output_size_ += size;
  }
  for (const NamedValue& printed : watcher.printed_)
    watcher.Expose(printed.value, graph);
  if (options.check_finite) {
    watcher.checked_ = LayerValues(graph);
    for (const NamedValue& checked : watcher.checked_)
      watcher.Expose(checked.value, graph);
    for (const Node& node : graph.nodes) {
      if (!RangeMeter::Suits(node)) continue;
      watcher.Expose(VectorsOf(node), graph);
      watcher.meters_.emplace_back(node);
      watcher.metered_.emplace_back(VectorsOf(node), node.outputs[0]);
    }
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i)
    graph.outputs[i].name = std::to_string(i);
  if (!watcher.printed_.empty()) SM_RETURN_IF_ERROR(watcher.StartLog());
  return watcher;
}

void Watcher::Expose(int value, Graph& graph) {
  const size_t size = graph.value_sizes[value];
  if (!places_.try_emplace(value, Place{output_size_, size}).second) return;
  graph.outputs.push_back({"", value});
  output_size_ += size;
}

absl::Status Watcher::StartLog() {
  constexpr size_t kRestOfLine = 256;  // More than its format and headers take.
  DebugOptions options;
  options.sink = [out = out_](const DebugLine& line) {
    *out << line.text << '\n';
  };
  options.threads = 1;
  options.bytes_per_thread = 0;
  for (const auto& [name, kind, value] : printed_) {
    options.bytes_per_thread += kRestOfLine + Describe(kind, name).size() +
                                places_.at(value).size * sizeof(float);
  }
  SM_ASSIGN_OR_RETURN(log_, DebugLog::Start(options));
  return absl::OkStatus();
}

absl::Span<const float> Watcher::Find(int value,
                                      absl::Span<const float> outputs) const {
  const auto [offset, size] = places_.at(value);
  return outputs.subspan(offset, size);
}

absl::Status Watcher::Look(int64_t step, absl::Span<const float> outputs) {
  for (const auto& [name, kind, value] : printed_)
    DebugPrint("step {} {}: {}", step, Describe(kind, name),
               Find(value, outputs));
  if (log_.has_value()) log_->Flush();

  for (const auto& [name, kind, value] : checked_) {
    const absl::Span<const float> values = Find(value, outputs);
    const float* const bad =
        std::find_if(values.begin(), values.end(),
                     [](float x) { return !std::isfinite(x); });
    if (bad == values.end()) continue;
    return Invalid(Describe("layer", name), " (", kind, "): value ",
                   bad - values.begin(), " is ", NonFiniteName(*bad));
  }
  for (size_t i = 0; i < meters_.size(); ++i) {
    const auto [input, output] = metered_[i];
    meters_[i].Add(step, Find(input, outputs), Find(output, outputs));
  }
  return absl::OkStatus();
}

void Watcher::Report(int64_t steps) const {
  if (!check_finite_) return;
  *out_ << "Every layer was finite in " << steps << " step(s).\n";
  RangeMeter::Print(meters_, *out_);
}

}  // namespace sparse_matmul::internal
