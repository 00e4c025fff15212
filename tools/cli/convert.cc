#include "tools/cli/convert.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "layers/errors.h"
#include "layers/model/model_file.h"
#include "layers/status_macros.h"
#include "tools/cli/c_array.h"
#include "tools/cli/report.h"
#include "tools/files/write_file.h"

namespace sparse_matmul::internal {
namespace {

std::string FormatSnr(double db) {
  return std::isinf(db) ? "exact" : absl::StrFormat("%.1f dB", db);
}

Table ConversionTable(const CompressedModel& model) {
  Table table = LayerTable(model.graph);
  table[0].insert(table[0].end(), {"pruning SNR", "rounding SNR", "total SNR"});
  for (size_t i = 0; i < model.distortions.size(); ++i) {
    const Distortion& cost = model.distortions[i];
    std::vector<std::string>& row = table[i + 1];
    row.insert(row.end(),
               {FormatSnr(cost.pruning_db), FormatSnr(cost.rounding_db),
                FormatSnr(cost.total_db)});
  }
  return table;
}

void PrintSparedLayers(const CompressedModel& model, std::ostream& out) {
  const std::vector<LayerSummary> layers = SummarizeLayers(model.graph);
  for (size_t i = 0; i < layers.size(); ++i) {
    if (!model.distortions[i].spared) continue;
    out << "Pruned less than asked: " << Describe("layer", layers[i].name)
        << " is too narrow.\n";
  }
}

bool HasAnyDiagonal(const Graph& graph) {
  const std::vector<LayerSummary> layers = SummarizeLayers(graph);
  return std::any_of(layers.begin(), layers.end(),
                     [](const LayerSummary& layer) {
                       return !layer.matrix->diagonal.empty();
                     });
}

}  // namespace

absl::Status Convert(const ConvertOptions& options, std::ostream& out) {
  const std::string& source = options.source.weights;
  SM_ASSIGN_OR_RETURN(ImportedModel imported, Import(options.source));
  SM_RETURN_IF_ERROR(CheckNotAnInput(options.output, imported.files));
  SM_ASSIGN_OR_RETURN(const CompressedModel model,
                      InContext(source, Compress(std::move(imported.graph),
                                                 options.compression)));
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> file,
                      InContext(source, SerializeModel(model.graph)));
  const std::string array = CArrayName(options.output);
  SM_RETURN_IF_ERROR(options.emit_c
                         ? WriteFile(options.output, CArraySource(array, file))
                         : WriteFile(options.output, file));

  PrintTable(ConversionTable(model), out);
  PrintTotals(model.graph, out);
  PrintSparedLayers(model, out);
  if (options.compression.keep_diagonal && !HasAnyDiagonal(model.graph)) {
    out << "No diagonal was kept: that takes a recurrent or lone matrix whose "
           "rows are a multiple of its columns.\n";
  }
  for (const std::string& note : imported.notes) out << note << '\n';
  out << "Wrote " << options.output << ", ";
  if (options.emit_c) out << "with the array " << array << " of ";
  out << file.size() << " bytes.\n";
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
