#include "layers/model/plan/phases.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace sparse_matmul::internal {
namespace {

std::vector<int> Numbers(size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

class Sorter {
 public:
  explicit Sorter(const StagedGraph& staged)
      : staged_(staged),
        states_(staged.kept),
        stage_taken_(staged.count()),
        state_taken_(states_.size()) {}

  std::vector<Phase> Sort() && {
    // Earliest first, so that the layers of a stack come apart.
    std::vector<int> order = Numbers(states_.size());
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
      return staged_.writers[states_[a].next] <
             staged_.writers[states_[b].next];
    });
    std::vector<bool> in_loop(staged_.writers.size());  // By value.
    for (const int state : order) {
      if (!state_taken_[state]) Split(TakeWithAncestors(state), in_loop);
    }
    Phase& rest = phases_.emplace_back();
    for (int s = 0; s < staged_.count(); ++s) {
      if (!stage_taken_[s]) rest.stages.push_back(s);
    }
    return std::move(phases_);
  }

 private:
  // `state`, and all the stages and states that it needs and that are left.
  Phase TakeWithAncestors(int state) {
    Phase taken;
    for (std::vector<int> values = {states_[state].previous};
         !values.empty();) {
      const int stage = staged_.writers[values.back()];
      const int source = staged_.states[values.back()];
      values.pop_back();
      if (stage != kNone && !stage_taken_[stage]) {
        stage_taken_[stage] = true;
        taken.stages.push_back(stage);
        const std::vector<int>& inputs = staged_.stages[stage].inputs;
        values.insert(values.end(), inputs.begin(), inputs.end());
      } else if (source != kNone && !state_taken_[source]) {
        state_taken_[source] = true;
        taken.states.push_back(source);
        values.push_back(states_[source].next);
      }
    }
    std::sort(taken.stages.begin(), taken.stages.end());
    return taken;
  }

  // Appends the stages that need none of the states, and then the others.
  // `in_loop` is all false before and after.
  void Split(const Phase& taken, std::vector<bool>& in_loop) {
    Phase before;
    Phase loop{/*recurrent=*/true, {}, taken.states};
    std::vector<int> marked;
    const auto mark = [&](int value) {
      in_loop[value] = true;
      marked.push_back(value);
    };
    for (const int state : taken.states) mark(states_[state].previous);
    for (const int s : taken.stages) {
      const Stage& stage = staged_.stages[s];
      const bool recurrent =
          std::any_of(stage.inputs.begin(), stage.inputs.end(),
                      [&](int value) { return in_loop[value]; });
      (recurrent ? loop : before).stages.push_back(s);
      if (recurrent)
        std::for_each(stage.outputs.begin(), stage.outputs.end(), mark);
    }
    for (const int value : marked) in_loop[value] = false;
    phases_.push_back(std::move(before));
    phases_.push_back(std::move(loop));
  }

  const StagedGraph& staged_;
  const std::vector<KeptState>& states_;
  std::vector<bool> stage_taken_;
  std::vector<bool> state_taken_;
  std::vector<Phase> phases_;
};

}  // namespace

std::vector<Phase> PhasesOverTime(const StagedGraph& staged) {
  return Sorter(staged).Sort();
}

Phase WholeStep(const StagedGraph& staged) {
  return {/*recurrent=*/false, Numbers(staged.stages.size()),
          Numbers(staged.kept.size())};
}

}  // namespace sparse_matmul::internal
