// How commands present models: as tables for people, and JSON for programs.

#ifndef TOOLS_CLI_REPORT_H_
#define TOOLS_CLI_REPORT_H_

#include <cstddef>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "layers/model/graph/graph.h"
#include "nlohmann/json_fwd.hpp"
#include "sparse_matmul/device.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// As the --block flag spells it: "4x4".
std::string NameOf(BlockShape block);

// As --device has it.
const char* NameOf(Device device);

struct LayerSummary {
  std::string name;
  const Matrix* matrix = nullptr;
  int positions = 1;  // The vectors that it multiplies in a step.
  size_t bytes = 0;   // Weights, indices, scales, diagonal and bias.
};

// One for each matrix, in order. They point into `graph`.
std::vector<LayerSummary> SummarizeLayers(const Graph& graph);

// Rows of equally many cells. The first row is the headings.
using Table = std::vector<std::vector<std::string>>;

// A row for each summary: its name, shape, block, density, type and bytes, and
// its positions if any matrix has several.
Table LayerTable(const Graph& graph);

// How many nodes of each kind there are, matrices aside.
std::map<std::string, int> CountOtherOperations(const Graph& graph);

// A line that adds up the matrices, if there are several, and one that counts
// the other nodes, if there are any.
void PrintTotals(const Graph& graph, std::ostream& out);

// Aligns the columns, and escapes control characters.
void PrintTable(Table table, std::ostream& out);

// Replaces what is not valid UTF-8, which paths and names need not be.
void PrintJson(const nlohmann::ordered_json& json, std::ostream& out);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_REPORT_H_
