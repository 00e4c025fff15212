// How commands present models: as tables for people, and JSON for programs.

#ifndef TOOLS_CLI_REPORT_H_
#define TOOLS_CLI_REPORT_H_

#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

#include "layers/model/graph.h"
#include "nlohmann/json_fwd.hpp"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// As the --block flag spells it: "4x4".
std::string NameOf(BlockShape block);

struct LayerSummary {
  std::string name;
  const char* operation = "";
  const Matrix* matrix = nullptr;
  size_t bytes = 0;  // Weights, indices, scales and bias.
};

// One for each matrix, in order. They point into `graph`.
std::vector<LayerSummary> SummarizeLayers(const Graph& graph);

// Rows of equally many cells. The first row is the headings.
using Table = std::vector<std::vector<std::string>>;

// A row for each summary: its name, shape, block, density, type and bytes.
Table LayerTable(const Graph& graph);

// Aligns the columns, and escapes control characters.
void PrintTable(Table table, std::ostream& out);

// Replaces what is not valid UTF-8, which paths and names need not be.
void PrintJson(const nlohmann::ordered_json& json, std::ostream& out);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_REPORT_H_
