#include "tools/audio/audio_ends.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/audio/recording.h"

namespace sparse_matmul::internal {
namespace {

constexpr const char* kName = "audio";

}  // namespace

absl::StatusOr<AudioEnds> AudioEnds::Create(const AudioOptions& options,
                                            const ImportedGraph& model) {
  const Graph& graph = model.graph;
  if (graph.inputs.size() != 1)
    return Invalid(
        "it has ", graph.inputs.size(),
        " inputs, but audio can feed only one. Give any setting with --set");
  AudioEnds ends;
  ends.features_ = options.features.value_or(Features::kSamples);
  ends.synthesis_ = options.synthesis;
  ends.delay_ = options.delay.value_or(0);
  if (options.delay &&
      (!options.synthesis || ends.delay_ < 0 || ends.delay_ > kMaxDimension))
    return Invalid("--delay needs --synthesis, and must be from 0 to ",
                   kMaxDimension);
  SM_RETURN_IF_ERROR(ends.ChooseFraming(options, graph));
  if (ends.features_ == Features::kComplex)
    ends.takes_parts_ =
        ends.IsInParts(graph.inputs[0].name, model.shapes.inputs);
  SM_ASSIGN_OR_RETURN(const Graph front, ends.Front());
  if (const int size = TotalSize(front, front.outputs);
      size != TotalSize(graph, graph.inputs)) {
    return Invalid("these features have ", size, " values a frame, but its ",
                   Describe("input", graph.inputs[0].name), " takes ",
                   TotalSize(graph, graph.inputs),
                   " a step. Check --frame, --fft and --features");
  }
  if (ends.synthesis_.has_value()) {
    SM_RETURN_IF_ERROR(ends.ChooseOutput(graph));
    const Port& output = graph.outputs[ends.output_];
    if (const int size = graph.value_sizes[output.value];
        ends.synthesis_ == Synthesis::kSamples && !ends.IsSamples(size))
      return Invalid("its ", Describe("output", output.name), " has ", size,
                     " values, which is neither a frame nor a hop of samples");
    if (ends.synthesis_ != Synthesis::kSamples &&
        graph.value_sizes[output.value] == ends.framing_.fft_size + 2)
      ends.gives_parts_ = ends.IsInParts(output.name, model.shapes.outputs);
  }
  SM_ASSIGN_OR_RETURN(const Graph whole, ends.Around(graph));
  const Framing& framing = ends.framing_;
  std::string& note = ends.notes_.emplace_back(
      absl::StrFormat("A step takes %d sample%s at %g Hz", framing.hop,
                      framing.hop == 1 ? "" : "s", framing.sample_rate));
  if (ends.synthesis_.has_value())
    absl::StrAppendFormat(&note, ", and gives as many, %g samples late",
                          whole.outputs[0].latency * framing.hop);
  note += '.';
  if (ends.synthesis_ == Synthesis::kSamples && !options.delay &&
      framing.frame == framing.hop && framing.hop > 1)
    note += " If the model delays them itself, say how far with --delay.";
  return ends;
}

absl::StatusOr<Graph> AudioEnds::Front() const {
  GraphBuilder graph;
  SM_ASSIGN_OR_RETURN(const AudioLayers::Analysis analysis, AddFront(graph));
  graph.AddOutput("features", analysis.features);
  return std::move(graph).Finish();
}

absl::StatusOr<Graph> AudioEnds::Around(const Graph& model) const {
  GraphBuilder graph;
  graph.description() = model.description;
  if (features_ != Features::kSamples && !synthesis_.has_value())
    graph.description().metadata.push_back({kLacksSynthesis, "true", {}});
  SM_ASSIGN_OR_RETURN(const AudioLayers::Analysis analysis, AddFront(graph));
  const std::vector<int> results =
      graph.AddGraph("", model, {analysis.features});
  if (synthesis_.has_value()) {
    const double late = model.outputs[output_].latency;
    const int frame = synthesis_ == Synthesis::kSamples
                          ? graph.size(results[output_])
                          : framing_.frame;
    SM_ASSIGN_OR_RETURN(
        const int samples,
        InContext(Describe("output", model.outputs[output_].name),
                  AddBack(graph, results[output_], analysis.spectrum, late)));
    graph.AddOutput(kName, samples,
                    late + static_cast<double>(frame - framing_.hop + delay_) /
                               framing_.hop);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (!synthesis_.has_value() || i != output_)
      graph.AddOutput(model.outputs[i].name, results[i],
                      model.outputs[i].latency);
  }
  return std::move(graph).Finish();
}

absl::Status AudioEnds::ChooseFraming(const AudioOptions& options,
                                      const Graph& model) {
  const int size = TotalSize(model, model.inputs);
  const bool is_spectral = features_ != Features::kSamples;
  const bool as_kaldi = features_ == Features::kLogMelKaldi;
  const double own_rate = model.description.sample_rate;
  if (!options.sample_rate && own_rate == 0)
    return Invalid("audio needs --sample-rate");
  if (own_rate != 0 && options.sample_rate.value_or(own_rate) != own_rate)
    return Invalid("it was made for ", own_rate,
                   " Hz, so leave out --sample-rate. `run` resamples");
  if (is_spectral &&
      (!options.frame || !options.hop || (!options.window && !as_kaldi)))
    return Invalid(
        "these features need --frame, --hop and --window, as the model was "
        "trained");
  if (options.mel_range && !as_kaldi && features_ != Features::kLogMel)
    return Invalid("--mel-range needs mel features");
  if (!is_spectral &&
      (options.fft_size || (synthesis_ && synthesis_ != Synthesis::kSamples)))
    return Invalid(
        "--fft and the synthesis of a spectrum need --features other than "
        "samples");
  if (as_kaldi && synthesis_ && synthesis_ != Synthesis::kSamples)
    return Invalid(
        "Kaldi's features filter each frame, so their spectrum cannot be "
        "synthesised");
  framing_.sample_rate = options.sample_rate.value_or(own_rate);
  framing_.frame = options.frame.value_or(size);
  framing_.hop = options.hop.value_or(framing_.frame);
  framing_.window =
      options.window.value_or(as_kaldi ? Window::kPovey : Window::kRectangular);
  framing_.fft_size = options.fft_size.value_or(0);
  framing_.mel_bands = size;
  std::tie(framing_.mel_low, framing_.mel_high) =
      options.mel_range.value_or(std::pair(0.0, 0.0));
  SM_ASSIGN_OR_RETURN(framing_, ResolveFraming(framing_, features_));
  if (as_kaldi || features_ == Features::kLogMel) {
    if (size > framing_.fft_size / 2 + 1)
      return Invalid("it takes ", size,
                     " values a step, which is too many to be mel bands. "
                     "Stacked frames need ModelBuilder");
    notes_.push_back(absl::StrFormat(
        "Its input is %d mel bands, from %g to %g Hz, not normalised.", size,
        framing_.mel_low, framing_.mel_high));
  }
  return absl::OkStatus();
}

absl::Status AudioEnds::ChooseOutput(const Graph& model) {
  if (model.outputs.size() == 1) return absl::OkStatus();
  std::vector<size_t> fitting;
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    const int size = model.value_sizes[model.outputs[i].value];
    if (synthesis_ == Synthesis::kSamples
            ? IsSamples(size)
            : size == framing_.fft_size + 2 ||
                  (synthesis_ == Synthesis::kMask &&
                   size == framing_.fft_size / 2 + 1))
      fitting.push_back(i);
  }
  if (fitting.size() != 1)
    return Invalid(fitting.size(),
                   " of its outputs have a size that suits --synthesis. Name "
                   "one with --keep-output");
  output_ = fitting[0];
  notes_.push_back(absl::StrCat("The audio comes from ",
                                Describe("output", model.outputs[output_].name),
                                "."));
  return absl::OkStatus();
}

bool AudioEnds::IsSamples(int size) const {
  return size == framing_.frame || size == framing_.hop;
}

bool AudioEnds::IsInParts(
    const std::string& port,
    const std::map<std::string, importer::Shape>& shapes) {
  importer::Shape shape =
      shapes.count(port) != 0 ? shapes.at(port) : importer::Shape();
  shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
  const bool in_parts = shape.size() == 2 && shape[0] == 2 && shape[1] != 2;
  notes_.push_back(absl::StrCat(
      Describe("The spectrum", port), " has ",
      in_parts ? "its real parts, and then its imaginary ones."
               : "a real and an imaginary part for each bin in turn."));
  return in_parts;
}

absl::StatusOr<AudioLayers::Analysis> AudioEnds::AddFront(
    GraphBuilder& graph) const {
  graph.description().sample_rate = framing_.sample_rate;
  AudioLayers layers(graph, "analysis");
  SM_ASSIGN_OR_RETURN(
      AudioLayers::Analysis analysis,
      layers.Analyse(framing_, features_, graph.AddInput(kName, framing_.hop)));
  if (takes_parts_) analysis.features = layers.Separate(analysis.features);
  return analysis;
}

absl::StatusOr<int> AudioEnds::AddBack(GraphBuilder& graph, int result,
                                       std::optional<int> spectrum,
                                       double late) const {
  AudioLayers layers(graph, "synthesis");
  if (synthesis_ == Synthesis::kSamples || !spectrum.has_value())
    return layers.Overlap(result, framing_.hop);
  if (gives_parts_) result = layers.Interleave(result);
  if (synthesis_ == Synthesis::kMask) {
    SM_ASSIGN_OR_RETURN(result, layers.Mask(*spectrum, result, late));
  }
  return layers.Synthesise(framing_, result);
}

}  // namespace sparse_matmul::internal
