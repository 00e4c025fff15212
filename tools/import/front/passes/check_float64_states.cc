#include "tools/import/front/passes/check_float64_states.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "layers/model/graph/graph.h"
#include "layers/model/ops/operations.h"
#include "layers/model/plan/plan.h"
#include "layers/model/run/executor.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/context.h"
#include "tools/import/front/source_model.h"

namespace sparse_matmul::internal::importer {
namespace {

std::vector<bool> Reach(const std::vector<std::vector<int>>& edges, int start) {
  std::vector<bool> reached(edges.size());
  for (std::vector<int> pending = {start}; !pending.empty();) {
    const int value = pending.back();
    pending.pop_back();
    if (reached[value]) continue;
    reached[value] = true;
    pending.insert(pending.end(), edges[value].begin(), edges[value].end());
  }
  return reached;
}

// For each value, a number that it shares with all that it both feeds and is
// fed by, in this step or another. It is 0 for one on no loop with a state.
std::vector<int> FindLoops(const Graph& graph) {
  const size_t values = graph.value_sizes.size();
  std::vector<std::vector<int>> readers(values);
  std::vector<std::vector<int>> sources(values);
  const auto link = [&](int from, int to) {
    readers[from].push_back(to);
    sources[to].push_back(from);
  };
  for (const State& state : graph.states) link(state.next, state.previous);
  for (const Node& node : graph.nodes) {
    for (const int input : node.inputs) {
      for (const int output : node.outputs) link(input, output);
    }
  }
  std::vector<int> loops(values);
  for (const State& state : graph.states) {
    if (loops[state.previous] != 0) continue;
    const std::vector<bool> after = Reach(readers, state.previous);
    const std::vector<bool> before = Reach(sources, state.previous);
    for (size_t value = 0; value < values; ++value) {
      if (after[value] && before[value]) loops[value] = state.previous + 1;
    }
  }
  return loops;
}

// Whether each of its results is one of its inputs, but for the sign.
bool OnlyPicks(const Operation& operation) {
  if (const auto* unary = std::get_if<Unary>(&operation)) {
    return unary->function == UnaryFunction::kRelu ||
           unary->function == UnaryFunction::kClip ||
           unary->function == UnaryFunction::kAbs;
  }
  if (const auto* binary = std::get_if<Binary>(&operation)) {
    return binary->function >= BinaryFunction::kMin &&
           binary->function <= BinaryFunction::kMaximum;
  }
  if (const auto* reduce = std::get_if<Reduce>(&operation))
    return reduce->function >= Reduction::kMax;
  return std::holds_alternative<Gather>(operation) ||
         std::holds_alternative<Where>(operation);
}

// Whether it bounds its results, as a recurrent layer or a comparison does.
bool Squashes(const Operation& operation) {
  if (const auto* unary = std::get_if<Unary>(&operation)) {
    return unary->function == UnaryFunction::kTanh ||
           unary->function == UnaryFunction::kSigmoid;
  }
  if (const auto* binary = std::get_if<Binary>(&operation))
    return binary->function >= BinaryFunction::kLess;
  return std::holds_alternative<GruCell>(operation) ||
         std::holds_alternative<LstmCell>(operation) ||
         std::holds_alternative<Scan>(operation);
}

// By value, which elements come from float64 arithmetic on the value's own
// loop. It is empty for a value that is on none.
std::vector<std::vector<bool>> FindRounded(
    const Graph& graph, const std::vector<int>& loops,
    const std::set<std::string>& wide_nodes) {
  std::vector<std::vector<bool>> rounded(loops.size());
  for (const Node& node : graph.nodes) {
    const int output = node.outputs[0];
    if (loops[output] == 0) continue;
    const size_t size = graph.value_sizes[output];
    if (!OnlyPicks(node.operation)) {
      rounded[output].assign(
          size, wide_nodes.count(node.name) != 0 && !Squashes(node.operation));
      continue;
    }
    const auto* gather = std::get_if<Gather>(&node.operation);
    rounded[output].resize(size);
    std::vector<bool> joined;
    for (const int input : node.inputs) {
      std::vector<bool> given;
      if (loops[input] == loops[output]) given = rounded[input];
      given.resize(graph.value_sizes[input]);
      if (gather != nullptr) {
        joined.insert(joined.end(), given.begin(), given.end());
        continue;
      }
      // An input is as long as the output, one number, or a run for each.
      const size_t longer = std::max(size, given.size());
      for (size_t i = 0; i < longer; ++i) {
        if (given[i * given.size() / longer])
          rounded[output][i * size / longer] = true;
      }
    }
    for (size_t i = 0; gather != nullptr && i < size; ++i) {
      const int32_t index = gather->indices[i];
      rounded[output][i] = index != Gather::kZero && joined[index];
    }
  }
  return rounded;
}

// A state that float64 arithmetic feeds back to itself.
struct Suspect {
  const State* state;
  size_t offset;              // In a saved state.
  std::vector<bool> rounded;  // By element.
  bool judged = false;
  bool spoiled = false;
};

// Follows an error that is put into one suspect of one of two equal streams.
class Perturbation {
 public:
  // The sum of an error over all later steps, in multiples of its first size.
  // Rounding at every step then costs up to 3e-5 of the state, or -90 dB.
  static constexpr double kMostGain = 500;

  Perturbation(Suspect& suspect, std::vector<float>& state)
      : suspect_(&suspect) {
    const double peak = Peak(state);
    size_ = (peak > 1e-20 ? peak : 1) / 100;
    for (size_t i = 0; i < suspect.rounded.size(); ++i) {
      // Unequal, so that a difference of two elements feels it too.
      const double share = 1 - std::fmod(0.618 * static_cast<double>(i), 1) / 2;
      if (suspect.rounded[i])
        state[suspect.offset + i] += static_cast<float>(size_ * share);
    }
  }

  void Watch(const std::vector<float>& a, const std::vector<float>& b) {
    // The two streams also round differently.
    const double floor = 1e-6 * Peak(a);
    double newest = 0;
    left_ = 0;
    for (size_t i = 0; i < suspect_->rounded.size(); ++i) {
      const size_t at = suspect_->offset + i;
      const double error = (std::abs(double{a[at]} - b[at]) - floor) / size_;
      left_ = std::max(left_, error);
      if (suspect_->rounded[i]) newest = std::max(newest, error);
    }
    gain_ += newest;
  }

  // `complete` unless the state stopped being finite.
  void Judge(bool complete) const {
    suspect_->judged |= complete;
    // An error that circles a long delay adds up slowly, but without end.
    suspect_->spoiled |= gain_ > kMostGain || (complete && left_ > 0.4);
  }

 private:
  double Peak(const std::vector<float>& state) const {
    double peak = 0;
    for (size_t i = 0; i < suspect_->rounded.size(); ++i) {
      const double size = std::abs(state[suspect_->offset + i]);
      if (size < 1e37) peak = std::max(peak, size);  // Not a mask.
    }
    return peak;
  }

  Suspect* suspect_;
  double size_ = 0;
  double gain_ = 0;
  double left_ = 0;
};

// Inputs that are uniform within `spread` of `centre`.
struct Signal {
  float centre;
  float spread;
};

// Silence and ones hold gates and resets still, and noise works them.
constexpr Signal kSignals[] = {{0, 0}, {1, 0}, {0, 1}, {0.5F, 0.5F}, {0, 100}};

absl::Status Try(const std::shared_ptr<const Plan>& plan, Signal signal,
                 std::vector<Suspect>& suspects) {
  constexpr int kWarmUp = 64;
  constexpr int kSteps = 4096;
  const Graph& graph = *plan->graph;
  std::array<std::unique_ptr<Executor>, 2> streams;
  std::array<std::vector<float>, 2> states;
  for (size_t s = 0; s < 2; ++s) {
    SM_ASSIGN_OR_RETURN(streams[s], Executor::Create(plan));
    states[s].resize(StateSize(graph));
  }
  std::vector<float> input(TotalSize(graph, graph.inputs));
  std::vector<float> output(TotalSize(graph, graph.outputs));
  std::minstd_rand random;
  const auto step = [&] {
    for (float& x : input) {
      const float uniform = static_cast<float>(random()) * 0x1p-30F - 1;
      x = signal.centre + signal.spread * uniform;
    }
    bool finite = true;
    for (size_t s = 0; s < 2; ++s) {
      (void)streams[s]->Step(input, absl::MakeSpan(output));
      finite &= streams[s]->SaveState(0, absl::MakeSpan(states[s])) ==
                StepResult::kOk;
    }
    return finite;
  };
  for (int i = 0; i < kWarmUp; ++i) {
    if (!step()) return absl::OkStatus();
  }
  std::vector<Perturbation> perturbations;
  perturbations.reserve(suspects.size());
  for (Suspect& suspect : suspects)
    perturbations.emplace_back(suspect, states[1]);
  bool finite = streams[1]->RestoreState(0, states[1]) == StepResult::kOk;
  for (int i = 0; i < kSteps && finite && states[0] != states[1]; ++i) {
    finite = step();
    for (Perturbation& perturbation : perturbations) {
      if (finite) perturbation.Watch(states[0], states[1]);
    }
  }
  for (const Perturbation& perturbation : perturbations)
    perturbation.Judge(finite);
  return absl::OkStatus();
}

std::vector<Suspect> FindSuspects(const SourceHints& hints,
                                  const Graph& graph) {
  if (hints.float64_nodes.empty()) return {};
  const std::vector<int> loops = FindLoops(graph);
  const auto rounded = FindRounded(graph, loops, hints.float64_nodes);

  std::vector<Suspect> suspects;
  size_t offset = 0;
  for (const State& state : graph.states) {
    const std::vector<bool>& elements = rounded[state.next];
    // The file itself rounds a narrow input at every step.
    if (loops[state.next] == loops[state.previous] &&
        hints.narrow_inputs.count(state.name) == 0 &&
        std::find(elements.begin(), elements.end(), true) != elements.end())
      suspects.push_back({&state, offset, elements});
    offset += state.initial.size();
  }
  return suspects;
}

}  // namespace

absl::Status CheckFloat64States(const Translation& model) {
  const Graph& graph = model.graph;
  std::vector<Suspect> suspects = FindSuspects(model.hints, graph);
  if (suspects.empty()) return absl::OkStatus();
  SM_ASSIGN_OR_RETURN(const KernelTable* kernels, ActiveKernels());
  const auto plan =
      std::make_shared<const Plan>(Borrow(graph), PlanOptions(), *kernels);
  for (const Signal signal : kSignals)
    SM_RETURN_IF_ERROR(Try(plan, signal, suspects));
  std::vector<std::string> lines;
  for (const Suspect& suspect : suspects) {
    if (suspect.judged && !suspect.spoiled) continue;
    lines.push_back(Describe("state", suspect.state->name) +
                    ": it is float64 and forgets too slowly for float32, in "
                    "which a model computes, so rounding would build up in it");
  }
  if (lines.empty()) return absl::OkStatus();
  return CannotConvert(lines);
}

}  // namespace sparse_matmul::internal::importer
