#include "tools/compress/by_snr.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_format.h"
#include "layers/model/precision/trial.h"
#include "numerics/platform/status_macros.h"
#include "tools/compress/fit_rounding.h"
#include "tools/compress/frontier.h"
#include "tools/compress/menu.h"
#include "tools/compress/snr.h"

namespace sparse_matmul::internal {
namespace {

// Runs of one float32 model on different CPUs agree to about this.
constexpr double kFloat32Db = 120;

// Other data may do this much worse than was asked for.
constexpr double kPromisedWithinDb = 5;

double NoiseAt(double db) { return std::pow(10, -db / 10); }

absl::Status OutOfReach(double wanted_db, absl::string_view reason) {
  return absl::FailedPreconditionError(
      absl::StrFormat("no model keeps an SNR of %g dB: %s", wanted_db, reason));
}

// Fails unless the most exact model that `options` allow is good enough.
absl::Status CheckReach(const Graph& graph, const CompressOptions& options,
                        double wanted_db, const Calibration& calibration) {
  if (wanted_db > kFloat32Db) {
    return OutOfReach(
        wanted_db,
        absl::StrFormat("float32 itself is good to about %g dB", kFloat32Db));
  }
  if (!options.type.has_value() && options.layer_types.empty())
    return absl::OkStatus();

  SM_ASSIGN_OR_RETURN(
      const Graph best,
      ApplyFitted(graph, Unpruned(graph, options), calibration));
  SM_ASSIGN_OR_RETURN(const Noise noise, calibration.NoiseOf(best));
  const auto refuse = [&](double found, absl::string_view where) {
    return OutOfReach(
        wanted_db,
        absl::StrFormat("unpruned, %s gives %.1f dB%s. Leave out "
                        "--dtype to allow other types",
                        options.layer_types.empty() ? NameOf(*options.type)
                                                    : "this mix of types",
                        SnrDb(1, found), where));
  };
  const double allowed = NoiseAt(wanted_db);
  if (noise.worst > allowed) return refuse(noise.worst, "");
  const double most = NoiseAt(wanted_db - kPromisedWithinDb);
  SM_ASSIGN_OR_RETURN(const Finding varied, calibration.Examine(best, most));
  if (varied.noise > most) return refuse(varied.noise, " on " + varied.signal);
  return absl::OkStatus();
}

// Decides whether a model keeps the SNR.
struct Examiner {
  absl::StatusOr<bool> Passes(const Graph& model) const {
    SM_ASSIGN_OR_RETURN(const Noise noise, calibration.NoiseOf(model));
    if (std::max(noise.bound, noise.varied) > allowed) return false;
    const double most = kVariedLeeway * allowed;
    SM_ASSIGN_OR_RETURN(const Finding worst, calibration.Examine(model, most));
    if (worst.noise > most) return false;
    // Drift comes in rare, large errors, which a run may miss. So it has no
    // leeway.
    SM_ASSIGN_OR_RETURN(const Finding drift,
                        calibration.ExamineAtLength(model, allowed));
    return drift.noise <= allowed;
  }

  const Calibration& calibration;
  double allowed;  // Noise.
};

struct Mix {
  std::vector<Choice> choices;
  double cycles;
};

// Bisects the mixes that are faster than `best`, which any that passes
// replaces.
absl::Status Search(const Frontier& frontier, const Menu& menu,
                    const Graph& graph, const Examiner& examiner,
                    Progress& progress, Mix& best) {
  int good = -1;
  int bad = frontier.size();
  while (good + 1 < bad && frontier.cycles(good + 1) >= best.cycles) ++good;
  while (bad - good > 1) {
    const int mix = (good + bad) / 2;
    SM_ASSIGN_OR_RETURN(std::vector<Choice> choices,
                        menu.Serve(frontier.Options(mix)));
    // Solved weights can outgrow their type.
    const absl::StatusOr<Graph> trial =
        ApplyFitted(graph, choices, examiner.calibration);
    bool keeps = false;
    if (trial.ok()) {
      SM_ASSIGN_OR_RETURN(keeps, examiner.Passes(*trial));
    }
    if (keeps) {
      good = mix;
      best = {std::move(choices), frontier.cycles(mix)};
    } else {
      bad = mix;
    }
    SM_RETURN_IF_ERROR(progress.Advance(1));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Choice>> CompressToSnr(
    const Graph& graph, const CompressOptions& options,
    const Calibration& calibration, Progress& progress) {
  const double wanted_db = options.min_snr_db.value_or(0);
  SM_RETURN_IF_ERROR(CheckReach(graph, options, wanted_db, calibration));
  SM_RETURN_IF_ERROR(calibration.CheckEnoughForSnr());
  const double allowed = NoiseAt(wanted_db);
  SM_ASSIGN_OR_RETURN(const Menu menu, Menu::Create(graph, options, allowed,
                                                    calibration, progress));
  // Rounding alone comes first, so that no wrong guess about pruning can hide
  // it.
  const Frontier frontiers[] = {Frontier(menu.unpruned_prices()),
                                Frontier(menu.prices())};
  // The most exact mix is the one that was checked.
  Mix best{{}, frontiers[0].cycles(0)};
  SM_ASSIGN_OR_RETURN(best.choices, menu.Serve(frontiers[0].Options(0)));
  SM_RETURN_IF_ERROR(progress.Begin(
      "Trying mixes",
      std::ilogb(frontiers[0].size() * frontiers[1].size()) + 2));
  const Examiner examiner{calibration, allowed};
  for (const Frontier& frontier : frontiers) {
    SM_RETURN_IF_ERROR(Search(frontier, menu, graph, examiner, progress, best));
  }
  SM_RETURN_IF_ERROR(progress.End());
  return std::move(best.choices);
}

}  // namespace sparse_matmul::internal
