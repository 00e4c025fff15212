// The table of each layer's share of the time and of the bytes.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/cli/html/sections.h"
#include "tools/cli/html/survey.h"
#include "tools/cli/html/text.h"
#include "tools/cli/report.h"

namespace sparse_matmul::internal {
namespace {

constexpr char kSection[] = R"(<section id="layers">
<h2>Time and bytes</h2>
<p>Each matrix’s share of a step on one thread, and of the bytes of all matrices. An operation that is fused into another, as an activation is, counts towards that one.</p>
%s<div class="panel"><table>
<thead><tr><th>Layer</th><th class="extra">Shape</th><th class="extra">Block</th><th class="extra">Type</th><th class="extra">Density</th><th class="extra">Size</th><th class="bar">Time</th><th class="bar">Bytes</th></tr></thead>
<tbody>
%s</tbody>
</table></div>
</section>
)";

struct Row {
  std::string name;
  // Shape, block, type, density and size. A narrow screen has no room for them.
  std::array<std::string, 5> details;
  double time_share = 0;
  double byte_share = 0;
};

Row RowOfLayer(const Survey& survey, int index) {
  const Survey::Layer& layer = survey.layers[index];
  const BlockCsr& weights = layer.matrix->weights;
  return {absl::StrFormat(R"(<a href="#mask-%d">%s</a>)", index,
                          NameOfLayer(layer)),
          {FormatShape({weights.rows, weights.cols}), BlockOfLayer(layer),
           NameOf(weights.type), FormatShare(weights.density()),
           FormatBytes(layer.bytes)},
          layer.time_share,
          layer.byte_share};
}

Row RowOfTheRest(const Survey& survey, const std::vector<int>& shown) {
  Row row;
  row.name = FormatCount(survey.layers.size() - shown.size(), "more matrix",
                         "more matrices");
  size_t bytes = 0;
  for (size_t i = 0; i < survey.layers.size(); ++i) {
    if (std::binary_search(shown.begin(), shown.end(), static_cast<int>(i)))
      continue;
    bytes += survey.layers[i].bytes;
    row.time_share += survey.layers[i].time_share;
    row.byte_share += survey.layers[i].byte_share;
  }
  row.details.back() = FormatBytes(bytes);
  return row;
}

std::string ShareCell(double share, double largest) {
  return share > 0 ? BarCell(FormatShare(share), share / largest) : "<td></td>";
}

// Both columns of bars have one scale, so that they can be compared.
std::string Render(const std::vector<Row>& rows) {
  double largest = 0;
  for (const Row& row : rows)
    largest = std::max({largest, row.time_share, row.byte_share});
  std::string html;
  for (const Row& row : rows) {
    absl::StrAppend(&html, "<tr><th>", row.name, "</th>");
    for (const std::string& detail : row.details)
      absl::StrAppend(&html, R"(<td class="extra">)", detail, "</td>");
    absl::StrAppend(&html, ShareCell(row.time_share, largest),
                    ShareCell(row.byte_share, largest), "</tr>\n");
  }
  return html;
}

}  // namespace

std::string LayersSection(const Survey& survey, const std::vector<int>& shown) {
  std::vector<Row> rows;
  rows.reserve(shown.size());
  for (const int index : shown) rows.push_back(RowOfLayer(survey, index));
  std::string note;
  if (shown.size() < survey.layers.size()) {
    rows.push_back(RowOfTheRest(survey, shown));
    note = absl::StrFormat(
        "<p class=\"note\">This page shows the %s costliest of %s matrices. "
        "<code>sparse-matmul inspect</code> lists them all.</p>\n",
        FormatCount(shown.size()), FormatCount(survey.layers.size()));
  }
  for (const auto& [name, others] : survey.others) {
    if (others.time_share == 0) continue;
    rows.push_back({absl::StrCat(FormatCount(others.count), " × ", name),
                    {},
                    others.time_share});
  }
  return absl::StrFormat(kSection, note, Render(rows));
}

}  // namespace sparse_matmul::internal
