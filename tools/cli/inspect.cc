#include "tools/cli/inspect.h"

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/graph.h"
#include "nlohmann/json.hpp"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/isa.h"
#include "tools/cli/html/page.h"
#include "tools/cli/html/survey.h"
#include "tools/cli/report.h"
#include "tools/files/output_name.h"
#include "tools/files/write_file.h"

namespace sparse_matmul::internal {
namespace {

using Json = nlohmann::ordered_json;

// The model's named vectors of one kind.
struct PortList {
  std::string kind;
  std::vector<Port> ports;
};

std::vector<PortList> ListPorts(const Graph& graph) {
  std::vector<Port> states;
  states.reserve(graph.states.size());
  for (const State& state : graph.states)
    states.push_back({state.name, state.previous});
  return {
      {"input", graph.inputs}, {"output", graph.outputs}, {"state", states}};
}

Table PortTable(const Graph& graph) {
  Table table = {{"vector", "role", "size"}};
  for (const auto& [kind, ports] : ListPorts(graph)) {
    for (const Port& port : ports) {
      table.push_back(
          {port.name, kind, std::to_string(graph.value_sizes[port.value])});
    }
  }
  return table;
}

Json ToJson(const LayerSummary& layer) {
  const BlockCsr& weights = layer.matrix->weights;
  Json json = {{"name", layer.name},
               {"operation", "linear"},
               {"shape", {weights.rows, weights.cols}},
               {"positions", layer.positions},
               {"block", NameOf(weights.block)},
               {"density", weights.density()},
               {"type", NameOf(weights.type)},
               {"bytes", layer.bytes}};
  if (IsInteger(weights.type)) json["input_limit"] = layer.matrix->input_limit;
  if (layer.matrix->input_type == InputType::kHalves)
    json["input_halves"] = true;
  if (!layer.matrix->diagonal.empty()) json["diagonal"] = true;
  return json;
}

Json ToJson(const std::string& path, const Graph& graph) {
  Json json = {{"model", path}};
  for (const auto& [kind, ports] : ListPorts(graph)) {
    Json& list = json[kind + "s"] = Json::array();
    for (const Port& port : ports) {
      list.push_back(
          {{"name", port.name}, {"size", graph.value_sizes[port.value]}});
    }
  }
  json["latency"] = LatencyOf(graph);
  const double sample_rate = graph.description.sample_rate;
  const auto& metadata = graph.description.metadata;
  json["sample_rate"] = sample_rate > 0 ? Json(sample_rate) : Json();
  Json& entries = json["metadata"] = Json::object();
  for (const auto& [key, text, number] : metadata)
    entries[key] = number.has_value() ? Json(*number) : Json(text);
  Json& layers = json["layers"] = Json::array();
  for (const LayerSummary& layer : SummarizeLayers(graph))
    layers.push_back(ToJson(layer));
  json["other_operations"] = CountOtherOperations(graph);
  return json;
}

void PrintDescription(const Description& description, std::ostream& out) {
  if (description.sample_rate > 0)
    out << "Sample rate: " << description.sample_rate << " Hz.\n";
  if (description.metadata.empty()) return;
  Table table = {{"metadata", "value"}};
  for (const MetadataEntry& entry : description.metadata)
    table.push_back({entry.key, entry.text});
  out << '\n';
  PrintTable(table, out);
}

void Print(const InspectOptions& options, const Graph& graph,
           std::ostream& out) {
  if (options.json) {
    PrintJson(ToJson(options.model, graph), out);
  } else {
    PrintTable(LayerTable(graph), out);
    PrintTotals(graph, out);
    out << '\n';
    PrintTable(PortTable(graph), out);
    if (const double latency = LatencyOf(graph); latency > 0)
      out << "Latency: " << latency
          << (latency == 1 ? " step.\n" : " steps.\n");
    PrintDescription(graph.description, out);
  }
}

absl::Status WritePageAndPrint(const InspectOptions& options,
                               const std::string& path, std::ostream& out) {
  SM_RETURN_IF_ERROR(ActiveIsa().status());
  SM_RETURN_IF_ERROR(CheckNotAnInput(path, {options.model}));
  SM_RETURN_IF_ERROR(
      CheckNotAnotherFormat(path, "a web page", {".html", ".htm"}));
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> file,
                      ReadFile(options.model, kMaxModelBytes));
  SM_ASSIGN_OR_RETURN(
      const Survey survey,
      InContext(options.model, SurveyModel(file, options.stream)));
  SM_ASSIGN_OR_RETURN(const std::string page, MakePage(options.model, survey));
  SM_RETURN_IF_ERROR(WriteFile(
      path, {reinterpret_cast<const uint8_t*>(page.data()), page.size()}));
  Print(options, *survey.graph, out);
  if (!options.json)
    out << "\nWrote " << path << ", " << page.size() << " bytes.\n";
  return absl::OkStatus();
}

}  // namespace

absl::Status Inspect(const InspectOptions& options, std::ostream& out) {
  if (options.html.has_value())
    return WritePageAndPrint(options, *options.html, out);
  SM_ASSIGN_OR_RETURN(const Graph graph, ReadModelFile(options.model));
  Print(options, graph, out);
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
