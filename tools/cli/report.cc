#include "tools/cli/report.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "nlohmann/json.hpp"

namespace sparse_matmul::internal {
namespace {

LayerSummary Summarize(const std::string& name, const Linear& linear) {
  const Matrix& matrix = linear.matrix;
  const size_t floats = matrix.row_scales.size() + matrix.column_scales.size() +
                        matrix.column_offsets.size() + matrix.diagonal.size() +
                        linear.bias.size();
  return {name, &matrix, linear.positions,
          matrix.weights.bytes() + floats * sizeof(float)};
}

}  // namespace

std::string NameOf(BlockShape block) {
  if (block.two_four) return "2:4";
  return absl::StrCat(block.height, "x", block.width);
}

const char* NameOf(Device device) {
  return device == Device::kCuda ? "cuda" : "cpu";
}

std::vector<LayerSummary> SummarizeLayers(const Graph& graph) {
  std::vector<LayerSummary> summaries;
  for (const Node& node : graph.nodes) {
    if (const auto* linear = LayerOf(node)) {
      summaries.push_back(Summarize(node.name, *linear));
    }
  }
  return summaries;
}

Table LayerTable(const Graph& graph) {
  const std::vector<LayerSummary> layers = SummarizeLayers(graph);
  const bool show_positions = std::any_of(
      layers.begin(), layers.end(),
      [](const LayerSummary& layer) { return layer.positions > 1; });
  Table table = {{"layer", "shape", "block", "density", "type", "bytes"}};
  if (show_positions) table.back().emplace_back("positions");
  for (const LayerSummary& layer : layers) {
    const BlockCsr& weights = layer.matrix->weights;
    table.push_back({layer.name, absl::StrCat(weights.rows, "x", weights.cols),
                     NameOf(weights.block) +
                         (layer.matrix->diagonal.empty() ? "" : "+diagonal"),
                     absl::StrFormat("%.3g%%", 100 * weights.density()),
                     NameOf(weights.type), absl::StrCat(layer.bytes)});
    if (show_positions) table.back().push_back(absl::StrCat(layer.positions));
  }
  return table;
}

std::map<std::string, int> CountOtherOperations(const Graph& graph) {
  std::map<std::string, int> counts;
  for (const Node& node : graph.nodes) {
    if (LayerOf(node) == nullptr) ++counts[NameOf(node.operation)];
  }
  return counts;
}

void PrintTotals(const Graph& graph, std::ostream& out) {
  const std::vector<LayerSummary> layers = SummarizeLayers(graph);
  if (layers.size() > 1) {
    double weights = 0;
    double stored = 0;
    size_t bytes = 0;
    for (const LayerSummary& layer : layers) {
      const BlockCsr& matrix = layer.matrix->weights;
      const double area = static_cast<double>(matrix.rows) * matrix.cols;
      weights += area;
      stored += area * matrix.density();
      bytes += layer.bytes;
    }
    out << absl::StrFormat(
        "Total: %d matrices, %.0f weights, %.3g%% dense, %d bytes.\n",
        layers.size(), weights, 100 * stored / weights, bytes);
  }
  std::vector<std::string> others;
  for (const auto& [name, count] : CountOtherOperations(graph)) {
    others.push_back(absl::StrCat(count, " ", name));
  }
  if (!others.empty())
    out << "Other operations: " << absl::StrJoin(others, ", ") << ".\n";
}

void PrintTable(Table table, std::ostream& out) {
  std::vector<size_t> widths(table.front().size());
  for (std::vector<std::string>& row : table) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = absl::Utf8SafeCEscape(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  for (std::vector<std::string>& row : table) {
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      row[i].resize(widths[i] + 2, ' ');
      out << row[i];
    }
    out << row.back() << '\n';
  }
}

void PrintJson(const nlohmann::ordered_json& json, std::ostream& out) {
  out << json.dump(/*indent=*/-1, /*indent_char=*/' ', /*ensure_ascii=*/true,
                   nlohmann::json::error_handler_t::replace)
      << '\n';
}

}  // namespace sparse_matmul::internal
