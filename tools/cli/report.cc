#include "tools/cli/report.h"

#include <algorithm>
#include <cstddef>
#include <ostream>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "nlohmann/json.hpp"

namespace sparse_matmul::internal {
namespace {

void Summarize(const std::string& name, const Linear& linear,
               std::vector<LayerSummary>& summaries) {
  const Matrix& matrix = linear.matrix;
  const size_t floats = matrix.row_scales.size() + linear.bias.size();
  summaries.push_back({name, "linear", &matrix,
                       matrix.weights.bytes() + floats * sizeof(float)});
}

}  // namespace

std::string NameOf(BlockShape block) {
  return absl::StrCat(block.height, "x", block.width);
}

std::vector<LayerSummary> SummarizeLayers(const Graph& graph) {
  std::vector<LayerSummary> summaries;
  for (const Node& node : graph.nodes) {
    if (const auto* linear = std::get_if<Linear>(&node.operation))
      Summarize(node.name, *linear, summaries);
  }
  return summaries;
}

Table LayerTable(const Graph& graph) {
  Table table = {{"layer", "shape", "block", "density", "type", "bytes"}};
  for (const LayerSummary& layer : SummarizeLayers(graph)) {
    const BlockCsr& weights = layer.matrix->weights;
    table.push_back({layer.name, absl::StrCat(weights.rows, "x", weights.cols),
                     NameOf(weights.block),
                     absl::StrFormat("%.3g%%", 100 * weights.density()),
                     NameOf(weights.type), absl::StrCat(layer.bytes)});
  }
  return table;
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
