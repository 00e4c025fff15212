#include "tools/import/amps/settle.h"

#include <algorithm>
#include <vector>

#include "absl/types/span.h"
#include "layers/limits.h"
#include "layers/model/run/runner.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal::importer::amps {
namespace {

// In multiplications, or their equal in time.
int64_t WorkOfStep(const Graph& graph) {
  constexpr int64_t kWorkOfNode = 256;
  constexpr int64_t kWorkOfValue = 16;
  // A history is not really moved.
  int64_t work = -kWorkOfValue * StateSize(graph);
  for (const Node& node : graph.nodes) {
    work += kWorkOfNode;
    for (const int value : node.outputs)
      work += kWorkOfValue * graph.value_sizes[value];
    if (const Linear* layer = LayerOf(node)) {
      const BlockCsr& weights = layer->matrix.weights;
      work += int64_t{weights.rows} * weights.cols * layer->positions;
    }
  }
  return work;
}

}  // namespace

absl::Status Settle(int64_t steps, Graph& graph) {
  constexpr int64_t kStepsInRun = 64;
  if (steps == 0 || graph.states.empty()) return absl::OkStatus();
  if (steps * WorkOfStep(graph) > kMaxAmpSettling) {
    return Invalid("settling it for ", steps, " samples would take more than ",
                   kMaxAmpSettling, " multiplications");
  }
  std::vector<float> state(StateSize(graph));
  {
    SM_ASSIGN_OR_RETURN(const auto runner, NewRunner(graph));
    const int64_t inputs = TotalSize(graph, graph.inputs);
    const auto outputs = static_cast<int64_t>(runner->output_size());
    const std::vector<float> silence(kStepsInRun * inputs);
    std::vector<float> sound(kStepsInRun * outputs);
    for (int64_t left = steps; left > 0; left -= kStepsInRun) {
      const int64_t count = std::min(left, kStepsInRun);
      if (runner->Run(absl::MakeSpan(silence).first(count * inputs),
                      absl::MakeSpan(sound).first(count * outputs)) !=
          StepResult::kOk)
        return Invalid("it overflows float32 even in silence");
    }
    (void)runner->SaveState(0, absl::MakeSpan(state));
  }
  const float* next = state.data();
  for (State& part : graph.states) {
    std::copy_n(next, part.initial.size(), part.initial.begin());
    next += part.initial.size();
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal::importer::amps
