#include "tools/compress/by_snr.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_format.h"
#include "layers/status_macros.h"
#include "tools/compress/frontier.h"
#include "tools/compress/menu.h"
#include "tools/compress/snr.h"

namespace sparse_matmul::internal {
namespace {

// Runs of one float32 model on different CPUs agree to about this.
constexpr double kFloat32Db = 120;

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
  if (!options.type.has_value()) return absl::OkStatus();

  SM_ASSIGN_OR_RETURN(const Graph best, Apply(graph, Unpruned(graph, options)));
  SM_ASSIGN_OR_RETURN(const double noise, calibration.NoiseOf(best));
  if (SnrDb(1, noise) >= wanted_db) return absl::OkStatus();
  return OutOfReach(wanted_db,
                    absl::StrFormat("unpruned, %s gives %.1f dB. Leave out "
                                    "--dtype to allow other types",
                                    NameOf(*options.type), SnrDb(1, noise)));
}

}  // namespace

absl::StatusOr<std::vector<Choice>> CompressToSnr(
    const Graph& graph, const CompressOptions& options,
    const Calibration& calibration, Progress& progress) {
  const double wanted_db = options.min_snr_db.value_or(0);
  SM_RETURN_IF_ERROR(CheckReach(graph, options, wanted_db, calibration));
  const double allowed = std::pow(10, -wanted_db / 10);
  SM_ASSIGN_OR_RETURN(const Menu menu, Menu::Create(graph, options, allowed,
                                                    calibration, progress));
  const Frontier frontier(menu.prices());

  // The first mix is the one that was checked.
  int good = 0;
  int bad = frontier.size();
  SM_ASSIGN_OR_RETURN(std::vector<Choice> best,
                      menu.Serve(frontier.Options(good)));
  SM_RETURN_IF_ERROR(progress.Begin("Trying mixes", std::ilogb(bad) + 1));
  while (bad - good > 1) {
    const int mix = (good + bad) / 2;
    SM_ASSIGN_OR_RETURN(std::vector<Choice> choices,
                        menu.Serve(frontier.Options(mix)));
    SM_ASSIGN_OR_RETURN(const Graph trial, Apply(graph, choices));
    SM_ASSIGN_OR_RETURN(const double noise, calibration.NoiseOf(trial));
    if (noise <= allowed) {
      good = mix;
      best = std::move(choices);
    } else {
      bad = mix;
    }
    SM_RETURN_IF_ERROR(progress.Advance(1));
  }
  SM_RETURN_IF_ERROR(progress.End());
  return best;
}

}  // namespace sparse_matmul::internal
