#include "tools/import/onnx/import_onnx.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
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

// A flag is cut at its last "=", but an output's name may hold one too.
OnnxOptions WithWholeNames(const FileGraph& graph, OnnxOptions options) {
  for (auto& [input, output] : options.states) {
    const std::string text = absl::StrCat(input, "=", output);
    for (const FileInput& port : graph.inputs) {
      absl::string_view rest = text;
      if (absl::ConsumePrefix(&rest, port.name + "=") &&
          absl::c_linear_search(graph.outputs, rest)) {
        input = port.name;
        output = std::string(rest);
        break;
      }
    }
  }
  return options;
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
  for (const State& state : model.graph.states) {
    if (const auto held = model.held.find(state.previous);
        held != model.held.end()) {
      lines.insert(absl::StrCat(
          held->second, ": it keeps its own past along the time axis, which ",
          "would not agree with feeding back ", Describe("input", state.name)));
    }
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
  SM_ASSIGN_OR_RETURN(Translation model, Translate(file, inputs));
  SM_ASSIGN_OR_RETURN(const auto pairs,
                      FindStatePairs(file.graph, model, options));
  for (const StatePair& pair : pairs) {
    model.notes.push_back(absl::StrCat(
        "state: ", Describe("input", model.graph.inputs[pair.input].name),
        " is fed by ",
        Describe("output", model.graph.outputs[pair.output].name), " (",
        ShapeName(model.inputs[pair.input].shape), ")",
        pair.is_result ? ", which is also a result" : ""));
  }
  MakeStates(pairs, model.graph);
  SM_RETURN_IF_ERROR(CheckCarried(model));
  for (const Port& input : model.graph.inputs) {
    if (model.graph.inputs.size() == 1) break;
    model.notes.push_back(Describe("input", input.name) +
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
  const OnnxOptions whole = onnx_import::WithWholeNames(file.graph, options);
  SM_ASSIGN_OR_RETURN(OnnxModel model,
                      InContext(path, onnx_import::Convert(file, whole)));
  model.files.insert(model.files.begin(), path);
  return model;
}

}  // namespace sparse_matmul::internal
