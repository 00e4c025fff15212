#include "tools/import/onnx/import_onnx.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "layers/limits.h"
#include "platform/errors.h"
#include "platform/status_macros.h"
#include "tools/import/onnx/float64.h"
#include "tools/import/onnx/inputs.h"
#include "tools/import/onnx/non_finite.h"
#include "tools/import/onnx/onnx_file.h"
#include "tools/import/onnx/simplify.h"
#include "tools/import/onnx/state_pairs.h"
#include "tools/import/onnx/translate.h"

namespace sparse_matmul::internal {
namespace onnx_import {
namespace {

// Before this, arithmetic had its own rules of broadcasting.
constexpr int64_t kOldestOpset = 7;

// The place of the first item that satisfies `predicate`, or their number.
template <typename Items, typename Predicate>
size_t PlaceOf(const Items& items, Predicate predicate) {
  return std::find_if(items.begin(), items.end(), predicate) - items.begin();
}

size_t PlaceOfPort(const std::vector<Port>& ports, const std::string& name) {
  return PlaceOf(ports, [&](const Port& port) { return port.name == name; });
}

// The ports that the user has not spoken for, but for the first, which is data.
std::vector<Candidate> Candidates(const std::vector<PortShape>& ports,
                                  const std::set<size_t>& state,
                                  const std::set<size_t>& data) {
  std::vector<Candidate> candidates;
  bool first = true;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (state.count(i) != 0 || std::exchange(first, false)) continue;
    if (data.count(i) == 0 && !ports[i].is_sequence) {
      candidates.push_back({i, ports[i].shape});
    }
  }
  return candidates;
}

absl::StatusOr<std::vector<StatePair>> PairStates(const Translation& model,
                                                  const OnnxOptions& options) {
  std::vector<StatePair> pairs;
  std::set<size_t> state_inputs;
  std::set<size_t> state_outputs;
  std::set<size_t> data_inputs;
  for (const auto& [input, output] : options.states) {
    const StatePair pair{PlaceOfPort(model.graph.inputs, input),
                         PlaceOfPort(model.graph.outputs, output)};
    if (output.empty()) {
      data_inputs.insert(pair.input);
      continue;
    }
    const Shape& from = model.outputs[pair.output].shape;
    const Shape& to = model.inputs[pair.input].shape;
    if (Count(from) != Count(to)) {
      return Invalid("--state pairs ", Describe("input", input), ", of shape ",
                     ShapeName(to), ", with ", Describe("output", output),
                     ", of shape ", ShapeName(from));
    }
    pairs.push_back(pair);
    state_inputs.insert(pair.input);
    state_outputs.insert(pair.output);
  }
  SM_ASSIGN_OR_RETURN(
      const auto found,
      FindStatePairs(model.graph,
                     Candidates(model.inputs, state_inputs, data_inputs),
                     Candidates(model.outputs, state_outputs, {})));
  pairs.insert(pairs.end(), found.begin(), found.end());
  std::sort(pairs.begin(), pairs.end(),
            [](StatePair a, StatePair b) { return a.input < b.input; });
  return pairs;
}

absl::Status CheckCarried(const Translation& model) {
  std::map<int, std::string> missing = model.carried;
  for (const State& state : model.graph.states) missing.erase(state.previous);
  std::set<std::string> lines;
  for (const auto& [value, node] : missing) {
    lines.insert(node +
                 ": along the time axis, its initial state must be a constant, "
                 "or an input that an output feeds");
  }
  if (lines.empty()) return absl::OkStatus();
  return Invalid("it cannot be converted:\n  ", absl::StrJoin(lines, "\n  "));
}

absl::StatusOr<OnnxModel> Convert(const OnnxFile& file,
                                  const OnnxOptions& options) {
  if (file.opset < kOldestOpset) {
    return Invalid("its opset is ", file.opset,
                   ", and the oldest supported is ", kOldestOpset);
  }
  SM_ASSIGN_OR_RETURN(const Inputs inputs, SettleInputs(file.graph, options));
  if (std::max(inputs.variables.size(), file.graph.outputs.size()) >
      kMaxOnnxPorts) {
    return Invalid("it has more than ", kMaxOnnxPorts, " inputs or outputs");
  }
  const size_t first_data = PlaceOf(inputs.variables, [&](const StepInput& x) {
    return std::none_of(options.states.begin(), options.states.end(),
                        [&](const auto& pair) {
                          return pair.first == x.name && !pair.second.empty();
                        });
  });
  SM_ASSIGN_OR_RETURN(Translation model, Translate(file, inputs, first_data));
  SM_ASSIGN_OR_RETURN(const auto pairs, PairStates(model, options));
  for (const StatePair& pair : pairs) {
    model.notes.push_back(absl::StrCat(
        "state: ", Describe("input", model.graph.inputs[pair.input].name),
        " is fed by ",
        Describe("output", model.graph.outputs[pair.output].name), " (",
        ShapeName(model.inputs[pair.input].shape), ")",
        pair.guessed ? ", a guess" : ""));
  }
  if (std::any_of(pairs.begin(), pairs.end(),
                  [](StatePair pair) { return pair.guessed; })) {
    model.notes.emplace_back(
        "to correct a guess, --state IN=OUT sets a pair and --state IN= keeps "
        "an input as data");
  }
  MakeStates(pairs, model.graph);
  SM_RETURN_IF_ERROR(CheckCarried(model));
  for (size_t i = 1; i < model.graph.inputs.size(); ++i) {
    model.notes.push_back(Describe("input", model.graph.inputs[i].name) +
                          " is data, since no output feeds it");
  }
  Simplify(model.graph);
  SM_RETURN_IF_ERROR(CheckNanConstants(model.graph));
  KeepStatesFinite(model.graph);
  SM_RETURN_IF_ERROR(Validate(model.graph));
  SM_RETURN_IF_ERROR(CheckFloat64States(file.graph, model.graph));
  return OnnxModel{std::move(model.graph), file.side_files,
                   std::move(model.notes)};
}

}  // namespace
}  // namespace onnx_import

absl::StatusOr<OnnxModel> ImportOnnx(const std::string& path,
                                     absl::Span<const uint8_t> bytes,
                                     const OnnxOptions& options) {
  SM_ASSIGN_OR_RETURN(const auto file,
                      InContext(path, onnx_import::ParseOnnxFile(path, bytes)));
  SM_ASSIGN_OR_RETURN(OnnxModel model,
                      InContext(path, onnx_import::Convert(file, options)));
  model.files.insert(model.files.begin(), path);
  return model;
}

}  // namespace sparse_matmul::internal
