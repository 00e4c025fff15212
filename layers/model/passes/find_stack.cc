// Makes a narrow causal graph one stage, which runs with time in the vector
// lanes. Products that are added become one, and a product absorbs its
// activation and then a residual or skip connection.

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "layers/model/passes/channels.h"
#include "layers/model/passes/passes.h"

namespace sparse_matmul::internal {
namespace {

using Kind = Channel::Kind;

RowActivation ActivationFor(UnaryFunction function) {
  switch (function) {
    case UnaryFunction::kRelu:
      return RowActivation::kRelu;
    case UnaryFunction::kLeakyRelu:
      return RowActivation::kLeakyRelu;
    case UnaryFunction::kTanh:
      return RowActivation::kTanh;
    default:
      return RowActivation::kIdentity;
  }
}

class Fuser {
 public:
  explicit Fuser(Channels& channels)
      : all_(channels.all), reads_(CountReads(channels)) {}

  void Absorb(int number) {
    Channel& channel = all_[number];
    if (channel.kind == Kind::kUnary) {
      AbsorbActivation(channel);
    } else if (channel.kind == Kind::kBinary &&
               channel.binary == BinaryFunction::kAdd) {
      Tap earlier = channel.taps[0];
      Tap later = channel.taps[1];
      if (all_[earlier.channel].turn > all_[later.channel].turn)
        std::swap(earlier, later);
      if (!Merge(channel, earlier, later)) AbsorbTotal(number, earlier, later);
    }
  }

 private:
  // Whether it is a product that has absorbed nothing, and has no other use.
  bool IsBare(Tap tap) const {
    const Channel& channel = all_[tap.channel];
    return channel.kind == Kind::kProduct && reads_[tap.channel] == 1 &&
           channel.activation == RowActivation::kIdentity &&
           !channel.total.has_value() && channel.places.empty();
  }

  // Makes `channel` that product.
  void TakeOver(Channel& channel, Tap product) {
    std::vector<int32_t> places = std::move(channel.places);
    channel = std::exchange(all_[product.channel], {});
    channel.places = std::move(places);
  }

  void AbsorbActivation(Channel& channel) {
    const Unary unary = channel.unary;
    const RowActivation activation = ActivationFor(unary.function);
    if (activation == RowActivation::kIdentity || !IsBare(channel.taps[0]))
      return;
    TakeOver(channel, channel.taps[0]);
    channel.activation = activation;
    channel.unary = unary;
  }

  bool Merge(Channel& sum, Tap earlier, Tap later) {
    Channel& other = all_[earlier.channel];
    const bool is_bias = other.kind == Kind::kConstant;
    if (!IsBare(later) || !(is_bias || IsBare(earlier))) return false;
    TakeOver(sum, later);
    sum.bias += other.bias;
    sum.taps.insert(sum.taps.end(), other.taps.begin(), other.taps.end());
    sum.weights.insert(sum.weights.end(), other.weights.begin(),
                       other.weights.end());
    if (!is_bias) other = {};
    return true;
  }

  void AbsorbTotal(int number, Tap earlier, Tap later) {
    Channel& product = all_[later.channel];
    if (product.kind != Kind::kProduct || later.age > 0 ||
        product.total.has_value() || all_[earlier.channel].turn == product.turn)
      return;
    product.total = number;
    product.addend = earlier;
    Channel& total = all_[number];
    total.kind = Kind::kTotal;
    total.turn = product.turn;
    total.taps.clear();
  }

  std::vector<Channel>& all_;
  const std::vector<int> reads_;
};

}  // namespace

void FindStack(StagedGraph& staged) {
  std::optional<Channels> channels = TraceChannels(staged.graph);
  if (!channels.has_value()) return;
  Fuser fuser(*channels);
  for (const int number : InTurn(*channels)) fuser.Absorb(number);

  // Its time is put down to the first matrix.
  const auto first =
      std::find_if(staged.stages.begin(), staged.stages.end(),
                   [](const Stage& stage) { return stage.linear != nullptr; });
  Stage stack{first->node, nullptr, {}, {}};
  const Graph& graph = staged.graph;
  for (const Port& port : graph.inputs) stack.inputs.push_back(port.value);
  for (int& value : staged.outputs) {
    value = staged.AddValue(staged.value_sizes[value]);
    stack.outputs.push_back(value);
  }
  stack.stack = std::make_shared<const Channels>(*std::move(channels));
  staged.stages = {std::move(stack)};
  staged.kept.clear();
}

}  // namespace sparse_matmul::internal
