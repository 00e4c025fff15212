// The parts of the HTML page, and the markup that they share.

#ifndef TOOLS_CLI_HTML_SECTIONS_H_
#define TOOLS_CLI_HTML_SECTIONS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "absl/strings/string_view.h"
#include "tools/cli/html/picture.h"
#include "tools/cli/html/survey.h"
#include "tools/cli/html/text.h"

namespace sparse_matmul::internal {

// `shown` has the indices of the layers that get a row and a picture each, in
// ascending order.
std::string LayersSection(const Survey& survey, const std::vector<int>& shown);
absl::StatusOr<std::string> MasksSection(const Survey& survey,
                                         const std::vector<int>& shown);

std::string WorkersSection(const Survey& survey);

inline std::string NameOfLayer(const Survey::Layer& layer) {
  return layer.name.empty() ? "(unnamed)" : EscapeName(layer.name);
}

// Rows by columns.
inline std::string FormatShape(BlockShape shape) {
  if (shape.two_four) return "2:4";
  return absl::StrFormat("%d×%d", shape.height, shape.width);
}

inline std::string BlockOfLayer(const Survey::Layer& layer) {
  return FormatShape(layer.matrix->weights.block) +
         (layer.matrix->diagonal.empty() ? "" : " + diagonal");
}

// A table's cell with `figure`, and a bar that is `length` full, from 0 to 1.
inline std::string BarCell(absl::string_view figure, double length) {
  return absl::StrFormat(R"(<td class="bar" style="--length:%.1f%%">%s</td>)",
                         100 * length, figure);
}

inline std::string Swatch(Colour colour) {
  return absl::StrFormat(R"(<i class="swatch" style="background:%s"></i>)",
                         ToCss(colour));
}

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_HTML_SECTIONS_H_
