#include "layers/model/precision/feedback.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "layers/model/precision/hazards.h"

namespace sparse_matmul::internal {
namespace {

// Which elements each is computed from. The elements of all the values are
// numbered end to end. In a matrix's result, the first of each position stands
// for the input, and the others depend on it, which keeps the edges few.
class Dependencies {
 public:
  explicit Dependencies(const Graph& graph)
      : graph_(graph), starts_(1), origins_(graph.value_sizes.size()) {
    for (const int size : graph.value_sizes)
      starts_.push_back(starts_.back() + size);
    for (const State& state : graph.states)
      origins_[state.previous].state = &state;
    for (const Node& node : graph.nodes) {
      if (AbsorbsErrors(graph, node)) continue;
      Origin& origin = origins_[node.outputs[0]];
      origin.node = &node;
      int64_t end = 0;
      for (const int value : node.inputs)
        origin.ends.push_back(end += graph.value_sizes[value]);
    }
  }

  int count() const { return starts_.back(); }
  Range ElementsOf(int value) const {
    return {starts_[value], starts_[value + 1]};
  }

  template <typename Visitor>
  void ForEachSource(int element, Visitor visit) const {
    const int value = PlaceOf(starts_, element) - 1;
    const int i = element - starts_[value];
    const auto& [state, node, ends] = origins_[value];
    if (state != nullptr) visit(starts_[state->next] + i);
    if (node == nullptr) return;
    if (const auto* gather = std::get_if<Gather>(&node->operation)) {
      const int index = gather->indices[i];
      if (index == Gather::kZero) return;
      const int input = PlaceOf(ends, index);
      return visit(starts_[node->inputs[input] + 1] -
                   static_cast<int>(ends[input] - index));
    }
    if (const auto* filter = std::get_if<Depthwise>(&node->operation)) {
      const int channels = filter->channels();
      const int first = starts_[node->inputs[0]] +
                        i / channels * filter->taps() * channels + i % channels;
      for (int tap = 0; tap < filter->taps(); ++tap)
        visit(first + tap * channels);
      return;
    }
    int width = 1;
    if (const auto* contract = std::get_if<Contract>(&node->operation))
      width = contract->rows * contract->cols;
    if (const auto* linear = std::get_if<Linear>(&node->operation))
      width = linear->matrix.weights.rows;
    if (const auto* dft = std::get_if<Dft>(&node->operation))
      width = static_cast<int>(dft->output_run());
    if (i % width != 0) return visit(element - i % width);
    // Each input is one number, or has an equal run for each result.
    const int runs = graph_.value_sizes[value] / width;
    for (const int input : node->inputs) {
      const int run = graph_.value_sizes[input] / runs;
      const int first = starts_[input] + i / width * run;
      for (int j = 0; j < std::max(run, 1); ++j) visit(first + j);
    }
  }

 private:
  struct Origin {
    const State* state = nullptr;
    const Node* node = nullptr;  // Unless it absorbs errors.
    std::vector<int64_t> ends;   // Of its inputs, laid end to end.
  };

  // That of the first bound above `number`.
  template <typename Bounds>
  static int PlaceOf(const Bounds& bounds, int number) {
    return static_cast<int>(
        std::upper_bound(bounds.begin(), bounds.end(), number) -
        bounds.begin());
  }

  const Graph& graph_;
  std::vector<int> starts_;  // By value, and then the end.
  std::vector<Origin> origins_;
};

}  // namespace

std::vector<bool> FindLinearFeedback(const Graph& graph) {
  std::vector<bool> feeds(graph.value_sizes.size());
  if (graph.states.empty()) return feeds;
  // Takes away each element that nothing left reads. Those that stay lead to a
  // loop.
  const Dependencies dependencies(graph);
  std::vector<int64_t> readers(dependencies.count());
  for (int element = 0; element < dependencies.count(); ++element)
    dependencies.ForEachSource(element, [&](int source) { ++readers[source]; });
  std::vector<int> unread;
  for (int element = 0; element < dependencies.count(); ++element) {
    if (readers[element] == 0) unread.push_back(element);
  }
  while (!unread.empty()) {
    const int element = unread.back();
    unread.pop_back();
    dependencies.ForEachSource(element, [&](int source) {
      if (--readers[source] == 0) unread.push_back(source);
    });
  }
  for (size_t value = 0; value < feeds.size(); ++value) {
    const auto [begin, end] = dependencies.ElementsOf(static_cast<int>(value));
    feeds[value] = std::any_of(readers.begin() + begin, readers.begin() + end,
                               [](int64_t count) { return count > 0; });
  }
  return feeds;
}

}  // namespace sparse_matmul::internal
