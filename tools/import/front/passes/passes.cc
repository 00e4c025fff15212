#include "tools/import/front/passes/passes.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/passes/check_float64_states.h"
#include "tools/import/front/passes/check_nan_constants.h"
#include "tools/import/front/passes/drop_idle_clamps.h"
#include "tools/import/front/passes/drop_outputs.h"
#include "tools/import/front/passes/drop_unused.h"
#include "tools/import/front/passes/drop_unused_rows.h"
#include "tools/import/front/passes/fold_scales.h"
#include "tools/import/front/passes/fuse_cells.h"
#include "tools/import/front/passes/keep_states_finite.h"
#include "tools/import/front/passes/merge_gathers.h"
#include "tools/import/front/passes/merge_products.h"
#include "tools/import/front/passes/merge_repeats.h"
#include "tools/import/front/passes/merge_scans.h"
#include "tools/import/front/passes/pair_states.h"
#include "tools/import/front/passes/report_failures.h"

namespace sparse_matmul::internal::importer {
namespace {

#ifdef NDEBUG
constexpr bool kValidatesEachPass = false;
#else
constexpr bool kValidatesEachPass = true;
#endif

enum class PassKind {
  // It applies the user's flags, which may leave an invalid graph.
  kPorts,
  kSimplifies,
  kOther,
};

struct Pass {
  const char* name;
  PassKind kind;
  absl::Status (*run)(Translation&);
};

template <void (*kPass)(Graph&)>
absl::Status Rewrite(Translation& model) {
  kPass(model.graph);
  return absl::OkStatus();
}

template <absl::Status (*kCheck)(const Graph&)>
absl::Status Check(Translation& model) {
  return kCheck(model.graph);
}

constexpr Pass kPasses[] = {
    {"pair_states", PassKind::kPorts, PairStates},
    {"drop_outputs", PassKind::kPorts, DropOutputs},
    {"report_failures", PassKind::kOther, ReportFailures},
    {"drop_idle_clamps", PassKind::kOther,
     [](Translation& model) {
       if (model.has_clamps) DropIdleClamps(model.graph);
       return absl::OkStatus();
     }},
    {"merge_repeats", PassKind::kSimplifies, Rewrite<MergeRepeats>},
    // A node that nothing reads would count as a reader in the next pass.
    {"drop_unused", PassKind::kSimplifies, Rewrite<DropUnused>},
    {"fold_scales", PassKind::kSimplifies, Rewrite<FoldScales>},
    {"fuse_cells", PassKind::kSimplifies, Rewrite<FuseCells>},
    {"drop_unused", PassKind::kSimplifies, Rewrite<DropUnused>},
    {"drop_unused_rows", PassKind::kOther, Rewrite<DropUnusedRows>},
    {"merge_scans", PassKind::kOther, Rewrite<MergeScans>},
    {"merge_gathers", PassKind::kOther, Rewrite<MergeGathers>},
    {"drop_unused", PassKind::kOther, Rewrite<DropUnused>},
    {"merge_products", PassKind::kOther, Rewrite<MergeProducts>},
    {"drop_unused", PassKind::kOther, Rewrite<DropUnused>},
    {"check_nan_constants", PassKind::kOther, Check<CheckNanConstants>},
    {"keep_states_finite", PassKind::kOther, Rewrite<KeepStatesFinite>},
    {"validate", PassKind::kOther, Check<Validate>},
    {"check_float64_states", PassKind::kOther,
     [](Translation& model) { return CheckFloat64States(model); }},
};

// A file may give an invalid graph, so a pass is blamed only for breaking one
// that was valid.
absl::Status Run(const Pass& pass, Translation& model) {
  const bool must_stay_valid = kValidatesEachPass &&
                               pass.kind != PassKind::kPorts &&
                               Validate(model.graph).ok();
  SM_RETURN_IF_ERROR(pass.run(model));
  if (!must_stay_valid) return absl::OkStatus();
  return InContext(absl::StrCat("after ", Describe("pass", pass.name)),
                   Validate(model.graph));
}

}  // namespace

absl::Status RunPasses(Translation& model) {
  for (const Pass& pass : kPasses) SM_RETURN_IF_ERROR(Run(pass, model));
  return absl::OkStatus();
}

absl::Status Simplify(Graph& graph) {
  Translation model;
  model.graph = std::move(graph);
  absl::Status status;
  for (const Pass& pass : kPasses) {
    if (status.ok() && pass.kind == PassKind::kSimplifies)
      status = Run(pass, model);
  }
  graph = std::move(model.graph);
  return status;
}

}  // namespace sparse_matmul::internal::importer
