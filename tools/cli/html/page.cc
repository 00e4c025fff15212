#include "tools/cli/html/page.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/string_view.h"
#include "layers/model/graph/graph.h"
#include "numerics/platform/status_macros.h"
#include "tools/cli/html/sections.h"
#include "tools/cli/html/style.h"
#include "tools/cli/html/text.h"

namespace sparse_matmul::internal {
namespace {

constexpr size_t kMostLayersShown = 1000;

// The policy has the browser refuse scripts and requests, and the empty icon
// keeps it from asking a server for one.
constexpr char kDocument[] = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>%s · sparse-matmul</title>
<style>%s</style>
</head>
<body>
<header>
<p class="brand">sparse-matmul</p>
<h1>%s</h1>
%s</header>
<main>
%s%s%s</main>
<footer>Made from <code>%s</code>. Times were measured on the machine that made this page.</footer>
</body>
</html>
)";

// All of them, or those with the largest share of either time or bytes.
std::vector<int> ChooseLayers(const Survey& survey) {
  std::vector<int> shown(survey.layers.size());
  std::iota(shown.begin(), shown.end(), 0);
  const auto cost = [&](int index) {
    const Survey::Layer& layer = survey.layers[index];
    return std::max(layer.time_share, layer.byte_share);
  };
  std::stable_sort(shown.begin(), shown.end(),
                   [&](int a, int b) { return cost(a) > cost(b); });
  shown.resize(std::min(shown.size(), kMostLayersShown));
  std::sort(shown.begin(), shown.end());
  return shown;
}

std::string Tile(absl::string_view label, absl::string_view figure,
                 absl::string_view remark) {
  return absl::StrFormat("<div><dt>%s</dt><dd>%s</dd><dd>%s</dd></div>\n",
                         label, figure, remark);
}

std::string Summary(const Survey& survey) {
  const Graph& graph = *survey.graph;
  int64_t weights = 0;
  int64_t stored = 0;
  for (const Survey::Layer& layer : survey.layers) {
    weights += int64_t{layer.matrix->weights.rows} * layer.matrix->weights.cols;
    stored += layer.stored;
  }
  const int state = StateSize(graph);
  std::string html = absl::StrFormat(
      "<p>Each step takes %s and gives %s, with %s state.</p>\n"
      "<dl id=\"summary\">\n",
      FormatCount(TotalSize(graph, graph.inputs), "value", "values"),
      FormatCount(TotalSize(graph, graph.outputs)),
      state == 0 ? "no" : FormatCount(state, "value of", "values of"));
  html += Tile("File", FormatBytes(survey.file_bytes),
               FormatCount(survey.layers.size(), "matrix", "matrices"));
  if (weights > 0) {
    html += Tile("Density", FormatShare(static_cast<double>(stored) / weights),
                 "of " + FormatCount(weights, "weight", "weights"));
  }
  html += Tile("Step on 1 thread", FormatTime(survey.one_thread_us),
               "median, with " + survey.isa);
  if (survey.workers.size() > 1) {
    html += Tile(absl::StrFormat("Step on %d threads", survey.workers.size()),
                 FormatTime(survey.step_us),
                 absl::StrFormat("%.2f× the speed of one",
                                 survey.one_thread_us / survey.step_us));
  }
  html += "</dl>\n";
  if (!survey.finite) {
    html +=
        "<p class=\"note\">The output overflows float32 or is NaN on the "
        "random input that was timed, so real inputs may give other "
        "times.</p>\n";
  }
  return html;
}

}  // namespace

absl::StatusOr<std::string> MakePage(const std::string& path,
                                     const Survey& survey) {
  const std::vector<int> shown = ChooseLayers(survey);
  SM_ASSIGN_OR_RETURN(const std::string masks, MasksSection(survey, shown));
  const std::string title =
      EscapeName(std::filesystem::path(path).filename().string());
  return absl::StrFormat(kDocument, title, kStyle, title, Summary(survey),
                         LayersSection(survey, shown), WorkersSection(survey),
                         masks, EscapeName(path));
}

}  // namespace sparse_matmul::internal
