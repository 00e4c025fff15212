#include "tools/cli/conversion_report.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "platform/errors.h"
#include "tools/cli/report.h"

namespace sparse_matmul::internal {
namespace {

// Here the error is nearly a third of the output's amplitude.
constexpr double kRuinedDb = 10;

// Above this, an error is float32's own.
constexpr double kLosslessDb = 140;

std::string FormatSnr(double db) {
  return std::isinf(db) && db > 0 ? "exact" : absl::StrFormat("%.1f dB", db);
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

bool HasDiagonal(const LayerSummary& layer) {
  return !layer.matrix->diagonal.empty();
}

bool WasPruned(const CompressedModel& model) {
  return std::any_of(
      model.distortions.begin(), model.distortions.end(),
      [](const Distortion& cost) { return cost.pruning_db < kLosslessDb; });
}

void PrintWarning(const CompressedModel& model, const CompressOptions& options,
                  std::ostream& out) {
  if (!WasPruned(model)) {
    out << "Warning: rounding has ruined the output. Try a wider --dtype, or "
           "--calibrate with --min-snr.\n";
    return;
  }
  const bool coarse = options.type == ElementType::kInt8;
  out << "Warning: pruning " << (coarse ? "or int8 " : "")
      << "has ruined the output. ";
  if (options.two_four()) {
    out << "Let --calibrate with --min-snr spare the layers that need it, or "
           "train with a 2:4 mask.\n";
    return;
  }
  out << "Prune less, " << (coarse ? "try fixed16, " : "")
      << (model.verdict.has_value() ? "" : "give --calibrate real inputs, ")
      << "or fine-tune while pruning: sparse_matmul.torch does that.\n";
}

void PrintCalibrationNotes(const CompressedModel& model, const Verdict& verdict,
                           const CompressOptions& options, std::ostream& out) {
  if (!WasPruned(model)) {
    if (options.prunes())
      out << "Pruning lost nothing: enough of the model's blocks were zero or "
             "unused.\n";
  } else if (verdict.by_magnitude) {
    out << "Pruned by magnitude, which did better on these inputs.\n";
  } else if (verdict.scarce) {
    out << "Some matrix has more inputs than there were steps to fit it to. "
           "Other "
           "data may do much worse: calibrate on more.\n";
  }
}

}  // namespace

void PrintLayers(const CompressedModel& model, const CompressOptions& options,
                 std::ostream& out) {
  PrintTable(ConversionTable(model), out);
  PrintTotals(model.graph, out);
  const std::vector<LayerSummary> layers = SummarizeLayers(model.graph);
  for (size_t i = 0; i < layers.size(); ++i) {
    if (!model.distortions[i].spared) continue;
    out << "Pruned less than asked: " << Describe("layer", layers[i].name)
        << " is too narrow.\n";
  }
  if (options.keep_diagonal &&
      std::none_of(layers.begin(), layers.end(), HasDiagonal)) {
    out << "No diagonal was kept: that takes a recurrent or lone matrix whose "
           "rows are a multiple of its columns.\n";
  }
  if (model.verdict.has_value())
    PrintCalibrationNotes(model, *model.verdict, options, out);
}

void PrintOutcome(const CompressedModel& model, const CompressOptions& options,
                  const absl::StatusOr<Comparison>& comparison,
                  std::ostream& out) {
  std::optional<double> snr_db;
  if (model.verdict.has_value()) {
    snr_db = model.verdict->snr_db;
    out << "Model SNR: " << FormatSnr(*snr_db) << ", on "
        << model.verdict->steps << " held-out steps.\n";
  } else if (comparison.ok() && comparison->snr_db.has_value()) {
    snr_db = comparison->snr_db;
    out << "Model SNR: " << FormatSnr(*snr_db)
        << ", on random inputs. --calibrate measures it on yours.\n";
  } else {
    out << "Model SNR: unknown. --calibrate measures it on your inputs.\n";
  }
  if (comparison.ok()) {
    out << absl::StrFormat(
        "Speed-up: %.2fx, from %.2f us a step in float32 as given to %.2f "
        "us.\n",
        comparison->original_us / comparison->converted_us,
        comparison->original_us, comparison->converted_us);
  } else {
    out << "Speed-up: unknown: " << comparison.status().message() << '\n';
  }
  // An SNR that was asked for is no surprise.
  if (snr_db.value_or(kRuinedDb) < kRuinedDb && !options.min_snr_db.has_value())
    PrintWarning(model, options, out);
}

}  // namespace sparse_matmul::internal
