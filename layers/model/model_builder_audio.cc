// The members of ModelBuilder that are for audio.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "layers/model/audio/audio_layers.h"
#include "layers/model/model_draft.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/model_builder.h"

namespace sparse_matmul {
namespace {

using internal::AudioLayers;
using internal::GraphBuilder;
using internal::ModelDraft;

using Inputs = const std::vector<int>&;
using Result = absl::StatusOr<int>;

Value AfterOverlap(Value hop, int frame) {
  return hop.size() == 0
             ? hop
             : ModelDraft::Later(
                   hop, static_cast<double>(frame - hop.size()) / hop.size());
}

}  // namespace

AnalysisValues ModelBuilder::AddAnalysis(const std::string& name,
                                         const Framing& framing,
                                         Features features, Value samples) {
  std::optional<int> spectrum;
  AnalysisValues values;
  values.features = draft_->Apply(
      "layer", name, {samples}, [&](GraphBuilder& graph, Inputs in) -> Result {
        SM_ASSIGN_OR_RETURN(const Framing resolved,
                            internal::ResolveFraming(framing, features));
        SM_RETURN_IF_ERROR(SetSampleRate(graph, framing.sample_rate));
        SM_ASSIGN_OR_RETURN(
            const auto added,
            AudioLayers(graph, name).Analyse(resolved, features, in[0]));
        spectrum = added.spectrum;
        return added.features;
      });
  if (spectrum.has_value()) {
    values.spectrum =
        draft_->Apply("layer", name, {samples},
                      [number = *spectrum](GraphBuilder& /*graph*/,
                                           Inputs /*in*/) { return number; });
  }
  return values;
}

Value ModelBuilder::AddMask(const std::string& name, Value spectrum,
                            Value mask) {
  const double late = std::max(
      ModelDraft::LatencyOf(mask) - ModelDraft::LatencyOf(spectrum), 0.0);
  return draft_->Apply(
      "layer", name, {spectrum, mask}, [&](GraphBuilder& graph, Inputs in) {
        return AudioLayers(graph, name).Mask(in[0], in[1], late);
      });
}

Value ModelBuilder::AddSynthesis(const std::string& name,
                                 const Framing& framing, Value spectrum) {
  const Value hop = draft_->Apply(
      "layer", name, {spectrum}, [&](GraphBuilder& graph, Inputs in) -> Result {
        SM_ASSIGN_OR_RETURN(
            const Framing resolved,
            internal::ResolveFraming(framing, Features::kComplex));
        SM_RETURN_IF_ERROR(SetSampleRate(graph, framing.sample_rate));
        return AudioLayers(graph, name).Synthesise(resolved, in[0]);
      });
  return AfterOverlap(hop, framing.frame);
}

Value ModelBuilder::AddInverseFourier(const std::string& name, Value spectrum) {
  return draft_->Apply("layer", name, {spectrum},
                       [&](GraphBuilder& graph, Inputs in) {
                         return AudioLayers(graph, name).Invert(in[0]);
                       });
}

Value ModelBuilder::AddOverlap(const std::string& name, Value frame, int hop) {
  const Value sum = draft_->Apply(
      "layer", name, {frame}, [&](GraphBuilder& graph, Inputs in) {
        return AudioLayers(graph, name).Overlap(in[0], hop);
      });
  return AfterOverlap(sum, frame.size());
}

}  // namespace sparse_matmul
