#include "layers/model/precision/propose_types.h"

#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>

#include "layers/model/graph/encode.h"
#include "layers/model/graph/grid.h"
#include "layers/model/passes/channels.h"
#include "layers/model/precision/cost.h"
#include "layers/model/precision/feedback.h"
#include "layers/model/precision/hazards.h"
#include "layers/model/precision/rejected_tones.h"
#include "layers/model/precision/weak_directions.h"
#include "layers/model/precision/weight_spread.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// The cost model is rough, so fixed16 must promise to take at most this share
// of float32's time.
constexpr double kWorthwhile = 0.85;

// float16 and halves save only fetching, and only once float32 weights would no
// longer fit the level 2 cache. They must then take hardly more arithmetic.
constexpr size_t kCacheBytes = size_t{1} << 20;
constexpr size_t kLeastHalfBytes = size_t{1} << 16;
constexpr double kMostHalfArithmetic = 1.1;

// At each of these, inputs that suit the weights leave about 55 dB.
constexpr double kMostColumnSpread = 16;
constexpr double kMostOutlier = 200;
constexpr double kMostBias = 8;
// Inside a model an input is seldom idle, and running it shows any that is.
constexpr double kMostInnerOutlier = 600;
// With random signs, one row in 25 is this near to summing to zero.
constexpr double kLeastRowSum = 0.05;

constexpr int kMostAudioChannels = 2;

// Where float16 has all its digits.
constexpr double kFaintestHalf = 1e-4;
constexpr double kLargestHalf = 6e4;

const char* ReasonFor(Hazard hazard) {
  switch (hazard) {
    case Hazard::kLogarithm:
      return "it reaches a logarithm";
    case Hazard::kSquareRoot:
    case Hazard::kHigherRoot:
      return "it reaches a root";
    case Hazard::kDivision:
      return "it reaches a divisor";
    case Hazard::kDecision:
      return "it reaches a comparison or a draw";
    case Hazard::kCancellation:
      return "its result may cancel an input";
    case Hazard::kNone:
      break;
  }
  return nullptr;
}

size_t BytesOfWeights(const Graph& graph) {
  size_t bytes = 0;
  for (const Node& node : graph.nodes) {
    if (const auto* layer = LayerOf(node))
      bytes += layer->matrix.weights.values.size();
  }
  return bytes;
}

bool EvensOut(Linear layer) {
  EvenOutColumns(layer.matrix.weights);
  const WeightSpread spread = MeasureSpread(layer);
  return std::isfinite(spread.largest) && spread.outlier <= kMostOutlier;
}

bool SuitsFloat16(const WeightSpread& spread) {
  return spread.faintest >= kFaintestHalf && spread.largest <= kLargestHalf;
}

// Null if there is none.
const char* ReasonForAllFloat32(const Graph& graph) {
  // Its errors would be heard as they are, where 50 dB is too little.
  if (!graph.states.empty() && TotalSize(graph, graph.inputs) <= kThinCols &&
      TotalSize(graph, graph.outputs) <= kMostAudioChannels &&
      BytesOfWeights(graph) <= kCacheBytes)
    return "it makes one sample a step";
  if (TraceChannels(graph).has_value()) return "it runs with time in the lanes";
  return nullptr;
}

std::optional<TypeChoice> KeepsItsIntegers(const Linear& layer) {
  const std::optional<Grid> grid = FindGrid(layer.matrix.weights);
  if (!grid.has_value()) return std::nullopt;
  return TypeChoice{grid->FitsIn(ElementType::kInt8x16) ? ElementType::kInt8x16
                                                        : ElementType::kFixed16,
                    "it is quantised already"};
}

class Proposer {
 public:
  explicit Proposer(const Graph& graph)
      : hazards_(FindHazards(graph)),
        feedback_(FindLinearFeedback(graph)),
        raw_(FindRawValues(graph)),
        overflows_cache_(BytesOfWeights(graph) > kCacheBytes),
        rounds_inputs_(graph.description.rounds_inputs) {}

  TypeChoice Propose(const Node& node, const Linear& layer) const {
    constexpr ElementType kWide = ElementType::kFloat32;
    const double cycles = EstimateCycles(layer, kWide);
    const double spare =
        kWorthwhile * cycles - EstimateCycles(layer, ElementType::kFixed16);
    if (spare < 0) return {kWide, "a narrower type would gain little"};
    std::optional<TypeChoice> exact = KeepsItsIntegers(layer);
    // Inputs of 16 bits are then finer than those that it was made for.
    if (exact.has_value() && rounds_inputs_) {
      exact->needs_trial = false;
      return *exact;
    }
    if (const char* reason = ReasonFor(hazards_[node.outputs[0]]))
      return {kWide, reason};
    if (feedback_[node.outputs[0]])
      return {kWide, "it reaches linear feedback"};

    // The sizes of other inputs are set by the model, and running it shows
    // them.
    const bool raw = raw_[VectorsOf(node)];
    const WeightSpread spread = MeasureSpread(layer);
    if (raw && spread.bias > kMostBias)
      return {kWide, "its bias may cancel a large input"};
    if (raw && spread.row_sum < kLeastRowSum)
      return {kWide, "its rows may cancel a large offset"};
    if (raw && RejectsATone(layer.matrix.weights))
      return {kWide, "it may filter out a loud tone"};
    if (raw && HasWeakDirections(layer.matrix.weights))
      return {kWide, "it may cancel what its inputs share"};
    const bool fetch_bound = IsFetchBound(layer, cycles);
    if (exact.has_value()) {
      exact->halves_would_pay = fetch_bound;
      return *exact;
    }
    const ElementType fallback =
        fetch_bound && SuitsFloat16(spread) ? ElementType::kFloat16 : kWide;
    TypeChoice narrow{ElementType::kFixed16, "safe and faster", fallback};
    narrow.halves_would_pay = fetch_bound;
    if (raw && spread.columns > kMostColumnSpread) {
      if (spare < CyclesToScaleColumns(layer) || !EvensOut(layer))
        return {fallback, "its inputs may differ widely in size"};
      narrow.reason = "safe with a scale for each column";
      narrow.scales_columns = true;
      return narrow;
    }
    const double most_outlier = raw ? kMostOutlier : kMostInnerOutlier;
    if (spread.outlier <= most_outlier) return narrow;
    // Halves are no help, since the largest weight still has to fit 16 bits.
    return {fallback, "a few weights dwarf their row"};
  }

 private:
  bool IsFetchBound(const Linear& layer, double float32_cycles) const {
    return overflows_cache_ && layer.positions == 1 &&
           layer.matrix.weights.values.size() >= kLeastHalfBytes &&
           EstimateCycles(layer, ElementType::kFloat16) <=
               kMostHalfArithmetic * float32_cycles;
  }

  // By value.
  const std::vector<Hazard> hazards_;
  const std::vector<bool> feedback_;
  const std::vector<bool> raw_;

  const bool overflows_cache_;
  const bool rounds_inputs_;
};

}  // namespace

std::vector<TypeChoice> ProposeTypes(const Graph& graph) {
  const char* const reason = ReasonForAllFloat32(graph);
  std::optional<Proposer> proposer;
  if (reason == nullptr) proposer.emplace(graph);
  std::vector<TypeChoice> choices;
  for (const Node& node : graph.nodes) {
    if (const auto* layer = LayerOf(node)) {
      choices.push_back(proposer.has_value()
                            ? proposer->Propose(node, *layer)
                            : TypeChoice{ElementType::kFloat32, reason});
    }
  }
  return choices;
}

absl::StatusOr<Graph> WithTypes(Graph graph,
                                const std::vector<TypeChoice>& choices) {
  auto choice = choices.begin();
  for (Node& node : graph.nodes) {
    auto* layer = LayerOf(node);
    if (layer == nullptr) continue;
    const TypeChoice& chosen = *choice++;
    if (chosen.type == ElementType::kFloat32) continue;
    std::vector<float> scales;
    if (chosen.scales_columns) scales = EvenOutColumns(layer->matrix.weights);
    SM_ASSIGN_OR_RETURN(*layer,
                        Round(node.name, *layer, chosen.type, chosen.input));
    layer->matrix.column_scales = std::move(scales);
  }
  ShareInputLimits(graph);
  return graph;
}

}  // namespace sparse_matmul::internal
