// A Linear absorbs the elementwise nodes that follow it: activations, biases,
// residuals, and gates of the form f(x, g(x)). Each worker then does them for
// its own rows, while those are in its cache.

#include <algorithm>
#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

#include "layers/model/passes/passes.h"

namespace sparse_matmul::internal {
namespace {

// By value, whether it depends on a state other than a history.
std::vector<bool> FindRecurrent(const StagedGraph& staged) {
  std::vector<bool> recurrent(staged.value_sizes.size());
  for (const KeptState& state : staged.kept) recurrent[state.previous] = true;
  for (const Stage& stage : staged.stages) {
    const bool any = std::any_of(stage.inputs.begin(), stage.inputs.end(),
                                 [&](int value) { return recurrent[value]; });
    for (const int value : stage.outputs) recurrent[value] = any;
  }
  return recurrent;
}

class Fuser {
 public:
  explicit Fuser(StagedGraph& staged)
      : staged_(staged), recurrent_(FindRecurrent(staged)) {}

  void Run() {
    for (Stage& stage : staged_.stages) {
      if (!stage.Is<Unary, Binary>()) continue;
      // The larger product is the more likely to be shared among workers.
      const size_t last = stage.inputs.size() - 1;
      const size_t first =
          WeightsOf(stage.inputs[last]) > WeightsOf(stage.inputs[0]) ? last : 0;
      if (!Absorb(stage, first) && last > 0) Absorb(stage, last - first);
    }
  }

 private:
  Stage* ProductOf(int value) const {
    const int writer = staged_.writers[value];
    return writer != kNone && staged_.stages[writer].Is<Linear>()
               ? &staged_.stages[writer]
               : nullptr;
  }

  size_t WeightsOf(int value) const {
    const Stage* product = ProductOf(value);
    return product != nullptr ? product->linear->matrix.weights.values.size()
                              : 0;
  }

  // Whether `stage` can follow `product`, whose result is its input `own`.
  bool CanFollow(const Stage& product, const Stage& stage, size_t own) const {
    const int result = product.outputs[0];
    if (!stage.Is<Unary, Binary>() || stage.inputs[own] != result ||
        staged_.value_sizes[stage.outputs[0]] != staged_.value_sizes[result])
      return false;
    if (stage.Is<Unary>()) return true;
    // Run could no longer take several steps of the product at once.
    const int other = stage.inputs[1 - own];
    return other != result &&
           (!recurrent_[other] || product.linear->positions > 1);
  }

  static EpilogueStep& Append(const Stage& stage, size_t own, Stage& product) {
    EpilogueStep step{stage.operation};
    if (stage.Is<Binary>()) {
      step.operand = static_cast<int>(product.inputs.size());
      step.operand_is_first = own == 1;
      product.inputs.push_back(stage.inputs[1 - own]);
    }
    return product.epilogue.emplace_back(step);
  }

  // For a Binary whose other operand is made from input `own` alone.
  bool AppendGate(const Stage& stage, size_t own, Stage& product) {
    Stage* gate = staged_.SoleSource(stage.inputs[1 - own]);
    if (gate == nullptr || !gate->Is<Unary, Binary>()) return false;
    const size_t place = gate->inputs[0] == stage.inputs[own] ? 0 : 1;
    if (place >= gate->inputs.size() || !CanFollow(product, *gate, place))
      return false;
    Append(*gate, place, product).sets_aside = true;
    gate->outputs.clear();
    product.epilogue.push_back({stage.operation, kNone, own == 1});
    return true;
  }

  // The product takes the place of `stage`, whose operands are then ready.
  bool Absorb(Stage& stage, size_t own) {
    Stage* product = ProductOf(stage.inputs[own]);
    if (product == nullptr) return false;
    const int reads = staged_.reads[stage.inputs[own]];
    if (reads == 2 && stage.Is<Binary>()) {
      if (!AppendGate(stage, own, *product)) return false;
    } else if (reads != 1 || !CanFollow(*product, stage, own)) {
      return false;
    } else if (const auto* unary = std::get_if<Unary>(stage.operation);
               unary != nullptr && unary->function == UnaryFunction::kRelu &&
               product->epilogue.empty()) {
      product->relu = true;
    } else {
      Append(stage, own, *product);
    }
    product->outputs = std::move(stage.outputs);
    stage = std::exchange(*product, {});
    return true;
  }

  StagedGraph& staged_;
  const std::vector<bool> recurrent_;
};

}  // namespace

void FuseEpilogues(StagedGraph& staged) { Fuser(staged).Run(); }

}  // namespace sparse_matmul::internal
