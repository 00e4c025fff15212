#include "tools/cli/conversion_report.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "numerics/platform/errors.h"
#include "tools/cli/report.h"
#include "tools/compress/snr.h"

namespace sparse_matmul::internal {
namespace {

// Here the error is nearly a third of the output's amplitude.
constexpr double kRuinedDb = 10;

// Above this, an error is float32's own.
constexpr double kLosslessDb = 140;

std::string FormatSnr(double db) {
  return db >= kLosslessDb ? "exact" : absl::StrFormat("%.1f dB", db);
}

std::string FormatWorst(const Finding& worst) {
  if (worst.noise == 0) return "exact";
  return absl::StrCat(FormatSnr(SnrDb(1, worst.noise)), " at worst, for ",
                      Describe("output", worst.output), " on ", worst.signal);
}

Table ConversionTable(const CompressedModel& model) {
  Table table = LayerTable(model.graph);
  table[0].insert(table[0].end(), {"pruning SNR", "rounding SNR", "total SNR",
                                   "why this type"});
  for (size_t i = 0; i < model.distortions.size(); ++i) {
    const Distortion& cost = model.distortions[i];
    std::vector<std::string>& row = table[i + 1];
    row.insert(row.end(),
               {FormatSnr(cost.pruning_db), FormatSnr(cost.rounding_db),
                FormatSnr(cost.total_db), model.reasons[i]});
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
    out << "Warning: rounding has ruined the output on those inputs. "
        << (options.type.has_value() ? "Leave out --dtype"
                                     : "Pass --dtype float32")
        << ", or try --calibrate with --min-snr.\n";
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
  out << "Prune less, " << (coarse ? "leave out --dtype, " : "")
      << (model.verdict.has_value() ? "" : "give --calibrate real inputs, ")
      << "or retrain while pruning: sparse_matmul.distill does that.\n";
}

void PrintCalibrationNotes(const CompressedModel& model, const Verdict& verdict,
                           const CompressOptions& options, std::ostream& out) {
  if (verdict.isa.has_value()) {
    out << "Chosen for speed on " << NameOf(*verdict.isa)
        << (options.isa.has_value() ? ".\n"
                                    : ". For another CPU, give --isa.\n");
  }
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
                  const std::optional<Accuracy>& accuracy,
                  const absl::StatusOr<Speeds>& speeds, std::ostream& out) {
  std::optional<double> snr_db;
  if (model.verdict.has_value()) {
    snr_db = model.verdict->snr_db;
    out << "Model SNR: " << FormatSnr(*snr_db) << ", on "
        << model.verdict->steps << " held-out steps.\n";
    if (model.rounding.has_value())
      out << "Rounding alone: " << FormatWorst(*model.rounding) << ".\n";
  } else if (accuracy.has_value()) {
    snr_db = SnrDb(1, accuracy->worst.noise);
    out << "Model SNR: " << FormatWorst(accuracy->worst) << '.';
    if (accuracy->typical.has_value() && accuracy->worst.noise > 0) {
      const double typical_db = SnrDb(1, accuracy->typical->noise);
      out << " On " << accuracy->typical->signal << " it is "
          << FormatSnr(typical_db)
          << ". --calibrate measures it on your inputs.";
      // Some signal always leans on the few weights that pruning took.
      if (WasPruned(model)) snr_db = typical_db;
    }
    out << '\n';
  } else {
    out << "Model SNR: unknown. --calibrate measures it on your inputs.\n";
  }
  if (speeds.ok()) {
    out << absl::StrFormat(
        "Speed-up: %.2fx, from %.2f us a step in float32 as given to %.2f "
        "us.\n",
        speeds->original_us / speeds->converted_us, speeds->original_us,
        speeds->converted_us);
  } else {
    out << "Speed-up: unknown: " << speeds.status().message() << '\n';
  }
  // An SNR that was asked for is no surprise.
  if (snr_db.value_or(kRuinedDb) < kRuinedDb && !options.min_snr_db.has_value())
    PrintWarning(model, options, out);
}

}  // namespace sparse_matmul::internal
