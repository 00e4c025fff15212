#include "layers/model/passes/channels.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>
#include <utility>
#include <variant>

#include "layers/files/little_endian.h"

namespace sparse_matmul::internal {
namespace {

using Kind = Channel::Kind;
using Taps = std::vector<Tap>;

// A model with more in a step is likely to take one frame at a time, and wider
// layers fill the lanes by themselves.
constexpr int kMostInPorts = 8;
constexpr int kWidest = 64;

// These bound the memory of a plan.
constexpr int64_t kMostWeights = 1 << 18;
constexpr int64_t kMostChannels = 1 << 15;
constexpr int64_t kMostFloats = 1 << 23;

// The weights that it has if it is dense, or none if it is not for a stack.
std::optional<int64_t> WeightsOf(const Operation& operation) {
  if (const auto* linear = std::get_if<Linear>(&operation)) {
    const BlockCsr& weights = linear->matrix.weights;
    if (weights.type != ElementType::kFloat32 || linear->positions != 1)
      return std::nullopt;
    return int64_t{weights.rows} * weights.cols;
  }
  if (const auto* filter = std::get_if<Depthwise>(&operation))
    return filter->weights.size();
  if (std::holds_alternative<Unary>(operation) ||
      std::holds_alternative<Binary>(operation) ||
      std::holds_alternative<Constant>(operation))
    return 0;
  return std::nullopt;
}

bool IsNarrow(const Graph& graph) {
  if (graph.states.empty() || TotalSize(graph, graph.inputs) > kMostInPorts ||
      TotalSize(graph, graph.outputs) > kMostInPorts)
    return false;
  int64_t weights = 0;
  int64_t channels = 0;
  int64_t floats = StateSize(graph);
  for (const Node& node : graph.nodes) {
    const int size = graph.value_sizes[node.outputs[0]];
    floats += size;
    if (std::holds_alternative<Gather>(node.operation)) continue;
    const std::optional<int64_t> own = WeightsOf(node.operation);
    if (!own.has_value() || size > kWidest) return false;
    weights += *own;
    channels += size;
  }
  // Without a matrix, results are the same on every ISA, and must stay so.
  const auto has_matrix = [](const Node& n) { return LayerOf(n) != nullptr; };
  return weights <= kMostWeights && channels <= kMostChannels &&
         floats <= kMostFloats &&
         std::any_of(graph.nodes.begin(), graph.nodes.end(), has_matrix);
}

class Tracer {
 public:
  explicit Tracer(const Graph& graph)
      : graph_(graph), values_(graph.value_sizes.size()) {}

  std::optional<Channels> Trace() && {
    for (const Port& port : graph_.inputs) {
      for (int i = 0; i < graph_.value_sizes[port.value]; ++i)
        values_[port.value].push_back(Add({Kind::kInput}));
    }
    zero_ = Add({Kind::kConstant});
    int place = 0;
    for (const State& state : graph_.states) {
      Taps& taps = values_[state.previous];
      taps.resize(state.initial.size());
      for (Tap& tap : taps) tap = {kInState, place++};
    }
    for (const Node& node : graph_.nodes) {
      turn_ += kTurnsForNode;
      values_[node.outputs[0]] = Follow(node);
    }
    for (const Port& port : graph_.outputs) {
      const Taps& taps = values_[port.value];
      channels_.outputs.insert(channels_.outputs.end(), taps.begin(),
                               taps.end());
    }
    if (!FindDelays() || !ReplaceStates()) return std::nullopt;
    return std::move(channels_);
  }

 private:
  // Until the delays are known, a tap on this has a place in place of an age.
  static constexpr int kInState = -1;
  // Its own, and the rest for copies of its results.
  static constexpr int kTurnsForNode = 64;

  Tap Add(Channel channel) {
    channels_.all.push_back(std::move(channel));
    return {static_cast<int>(channels_.all.size()) - 1, 0};
  }

  Taps Follow(const Node& node) {
    Taps taps(graph_.value_sizes[node.outputs[0]]);
    const auto* gather = std::get_if<Gather>(&node.operation);
    if (gather == nullptr) {
      for (size_t i = 0; i < taps.size(); ++i)
        taps[i] = Add(ChannelOf(node, static_cast<int>(i)));
      return taps;
    }
    std::vector<int64_t> starts = {0};
    for (const int value : node.inputs)
      starts.push_back(starts.back() + graph_.value_sizes[value]);
    size_t input = 0;
    std::transform(gather->indices.begin(), gather->indices.end(), taps.begin(),
                   [&](int32_t index) {
                     if (index == Gather::kZero) return zero_;
                     if (index < starts[input] || index >= starts[input + 1]) {
                       input = std::upper_bound(starts.begin(), starts.end(),
                                                index) -
                               starts.begin() - 1;
                     }
                     return values_[node.inputs[input]][index - starts[input]];
                   });
    return taps;
  }

  Channel ChannelOf(const Node& node, int row) const {
    if (const auto* constant = std::get_if<Constant>(&node.operation))
      return {Kind::kConstant, 0, {}, {}, constant->values[row]};
    if (!std::holds_alternative<Unary>(node.operation) &&
        !std::holds_alternative<Binary>(node.operation))
      return ProductOf(node, row);
    Channel channel{Kind::kBinary, turn_};
    for (const int value : node.inputs)
      channel.taps.push_back(values_[value][row % values_[value].size()]);
    if (const auto* unary = std::get_if<Unary>(&node.operation)) {
      channel.kind = Kind::kUnary;
      channel.unary = *unary;
    } else {
      channel.binary = std::get<Binary>(node.operation).function;
    }
    return channel;
  }

  Channel ProductOf(const Node& node, int row) const {
    const Taps& input = values_[node.inputs[0]];
    Channel channel{Kind::kProduct, turn_};
    const auto add = [&](Tap tap, float weight) {
      channel.taps.push_back(tap);
      channel.weights.push_back(weight);
    };
    if (const auto* filter = std::get_if<Depthwise>(&node.operation)) {
      const size_t channels = filter->bias.size();
      const size_t start = row / channels * filter->weights.size();
      channel.bias = filter->bias[row % channels];
      for (size_t i = row % channels; i < filter->weights.size(); i += channels)
        add(input[start + i], filter->weights[i]);
      return channel;
    }
    const auto& [matrix, bias, positions] = std::get<Linear>(node.operation);
    channel.bias = bias[row];
    channel.taps.reserve(input.size());
    channel.weights.reserve(input.size());
    ForEachInRow(matrix.weights, row, [&](int col, const uint8_t* element) {
      const auto weight = LoadLittleEndian<float>(element);
      if (weight != 0) add(input[col], weight);
    });
    if (!matrix.diagonal.empty())
      add(input[row % input.size()], matrix.diagonal[row]);
    if (channel.taps.empty()) add(zero_, 0);
    return channel;
  }

  // Follows each float that enters a state to where it leaves. Returns whether
  // that covers them all, as it does not if one never leaves.
  bool FindDelays() {
    const int size = StateSize(graph_);
    std::vector<int> later(size, size);
    // A float that moves to several places starts a further delay at each but
    // the first.
    std::multimap<int, int> forks;
    std::vector<std::pair<Tap, int>> entries;
    int place = 0;
    for (const State& state : graph_.states) {
      for (const Tap source : values_[state.next]) {
        if (source.channel != kInState) {
          entries.emplace_back(source, place);
        } else if (later[source.age] == size) {
          later[source.age] = place;
        } else {
          forks.emplace(source.age, place);
        }
        ++place;
      }
    }
    in_states_.resize(size);
    int covered = 0;
    for (size_t i = 0; i < entries.size(); ++i) {
      Tap tap = Keeper(entries[i].first);
      if (channels_.all.size() > kMostChannels) return false;
      for (int at = entries[i].second; at != size; at = later[at], ++covered) {
        channels_.all[tap.channel].places.push_back(at);
        ++tap.age;
        in_states_[at] = tap;
        for (auto [fork, end] = forks.equal_range(at); fork != end; ++fork)
          entries.emplace_back(tap, fork->second);
      }
    }
    return covered == size;
  }

  // `tap`, or a copy if its row cannot keep a further past.
  Tap Keeper(Tap tap) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    const Channel& source = channels_.all[tap.channel];
    if (source.places.empty() && source.kind != Kind::kConstant) return tap;
    Channel copy{Kind::kUnary, source.turn + 1, {tap}};
    copy.unary = {UnaryFunction::kClip, -kInfinity, kInfinity};
    return Add(std::move(copy));
  }

  // Returns false for recurrence, which reads a past ahead of its present.
  bool ReplaceStates() {
    const auto replace = [&](Tap& tap) {
      if (tap.channel == kInState) tap = in_states_[tap.age];
    };
    std::for_each(channels_.outputs.begin(), channels_.outputs.end(), replace);
    for (Channel& channel : channels_.all) {
      for (Tap& tap : channel.taps) {
        replace(tap);
        if (channels_.all[tap.channel].turn >= channel.turn) return false;
      }
    }
    return true;
  }

  const Graph& graph_;
  Channels channels_;
  std::vector<Taps> values_;
  Taps in_states_;  // By place in a saved state.
  Tap zero_;
  int turn_ = 0;
};

}  // namespace

std::optional<Channels> TraceChannels(const Graph& graph) {
  if (!IsNarrow(graph)) return std::nullopt;
  return Tracer(graph).Trace();
}

std::vector<int> InTurn(const Channels& channels) {
  std::vector<int> order;
  for (size_t i = 0; i < channels.all.size(); ++i) {
    if (channels.all[i].kind != Kind::kUnused)
      order.push_back(static_cast<int>(i));
  }
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
    return channels.all[a].turn < channels.all[b].turn;
  });
  return order;
}

std::vector<int> CountReads(const Channels& channels) {
  std::vector<int> reads(channels.all.size());
  for (const Tap tap : channels.outputs) ++reads[tap.channel];
  for (const Channel& channel : channels.all) {
    for (const Tap tap : channel.taps) ++reads[tap.channel];
    if (channel.total.has_value()) ++reads[channel.addend.channel];
  }
  return reads;
}

}  // namespace sparse_matmul::internal
