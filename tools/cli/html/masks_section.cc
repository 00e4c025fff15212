// A card for each matrix, with its mask and its figures.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "numerics/platform/status_macros.h"
#include "tools/cli/html/mask.h"
#include "tools/cli/html/picture.h"
#include "tools/cli/html/sections.h"
#include "tools/cli/html/survey.h"
#include "tools/cli/html/text.h"

namespace sparse_matmul::internal {
namespace {

// In all the masks together. A pixel takes at most two thirds of a byte.
constexpr double kMostPixels = 1 << 22;

constexpr char kSection[] = R"(<section id="masks">
<h2>Masks</h2>
<p>The blocks that each matrix stores, with its outputs down and its inputs across. Where a pixel covers several blocks, its shade is their density. A thin matrix is drawn wider than it is.</p>
<ul class="legend">%s</ul>
<div class="cards">
%s</div>
</section>
)";

constexpr char kCard[] = R"(<figure id="mask-%d" class="panel">
<figcaption>%s</figcaption>
<div class="picture" style="height:%dpx">%s<img class="mask" alt="The mask" width="%d" src="%s"></div>
<dl>%s</dl>
</figure>
)";

struct Size {
  int width;
  int height;
};

// In CSS pixels. It is in proportion, unless a side would be too thin to read.
Size SizeOnPage(const BlockCsr& matrix) {
  constexpr double kLongestSide = 320;
  constexpr double kLargestWeight = 16;
  constexpr double kThinnestSide = 64;
  const double scale = std::min(
      kLongestSide / std::max(matrix.rows, matrix.cols), kLargestWeight);
  const auto side = [&](int size) {
    return static_cast<int>(std::lround(std::max(
        size * scale, std::min(size * kLargestWeight, kThinnestSide))));
  };
  return {side(matrix.cols), side(matrix.rows)};
}

std::string Legend(const Survey& survey, const std::vector<int>& shown) {
  std::string html;
  const auto add = [&](Colour colour, absl::string_view label) {
    absl::StrAppend(&html, "<li>", Swatch(colour), label, "</li>");
  };
  const auto any = [&](auto has) {
    return std::any_of(shown.begin(), shown.end(),
                       [&](int index) { return has(survey.layers[index]); });
  };
  for (const int percent : {0, 1, 10, 25, 50, 100})
    add(ShadeOf(percent / 100.0), absl::StrCat(percent, "%"));
  if (any([](const auto& layer) { return !layer.matrix->diagonal.empty(); }))
    add(kDiagonalColour, "Kept diagonal");
  if (any([](const auto& layer) { return layer.split.shared; })) {
    absl::StrAppend(&html, "<li>", Swatch(ColourOfWorker(0)),
                    Swatch(ColourOfWorker(1)), "Each row’s worker</li>");
  }
  return html;
}

// How the workers divide the layer's stored weights.
std::string DescribeSplit(const Survey::Layer& layer) {
  constexpr size_t kMostToList = 4;
  const RowSplit& split = layer.split;
  const int64_t takers =
      std::count_if(split.parts.begin(), split.parts.end(),
                    [](Range part) { return part.size() > 0; });
  if (!split.shared) {
    return takers == 1 ? "worker 0 alone"
                       : absl::StrCat("repeated by ", takers);
  }
  const auto share = [&](int64_t weights) {
    return FormatShare(static_cast<double>(weights) /
                       std::max<int64_t>(layer.stored, 1));
  };
  if (split.weights.size() > kMostToList) {
    return absl::StrCat(
        FormatCount(takers), ", with up to ",
        share(*std::max_element(split.weights.begin(), split.weights.end())));
  }
  return absl::StrJoin(
      split.weights, " · ",
      [&](std::string* text, int64_t weights) { *text += share(weights); });
}

std::string Figures(const Survey::Layer& layer, BlockShape pixel) {
  // Rounding alone makes a few.
  constexpr int kStoredPerNotableZero = 20;
  const BlockCsr& weights = layer.matrix->weights;
  std::string html;
  const auto add = [&](absl::string_view label, absl::string_view figure) {
    absl::StrAppend(&html, "<dt>", label, "</dt><dd>", figure, "</dd>");
  };
  add("Shape", FormatShape({weights.rows, weights.cols}));
  if (layer.positions > 1) add("Positions", FormatCount(layer.positions));
  add("Block", BlockOfLayer(layer));
  add("Type", NameOf(weights.type));
  add("Density", FormatShare(weights.density()));
  if (layer.zeros * kStoredPerNotableZero > layer.stored) {
    add("Zeros", FormatShare(static_cast<double>(layer.zeros) / layer.stored) +
                     " of stored");
  }
  add("Time", FormatShare(layer.time_share));
  add("Bytes", FormatShare(layer.byte_share));
  if (layer.split.parts.size() > 1) add("Workers", DescribeSplit(layer));
  add("Pixel", FormatShape(pixel));
  return html;
}

// A picture has no more pixels than it has room for, so the browser drops none.
absl::StatusOr<std::string> Card(const Survey::Layer& layer, int index,
                                 int longest_side) {
  const BlockCsr& weights = layer.matrix->weights;
  const auto [width, height] = SizeOnPage(weights);
  const BlockShape pixel = PixelToFit(weights, std::min(width, longest_side),
                                      std::min(height, longest_side));
  SM_ASSIGN_OR_RETURN(const std::string mask,
                      ToDataUrl(DrawMask(*layer.matrix, pixel)));
  std::string owners;
  if (layer.split.shared) {
    SM_ASSIGN_OR_RETURN(
        const std::string url,
        ToDataUrl(DrawOwners(layer.split, weights.rows, pixel)));
    owners = absl::StrFormat(
        R"(<img class="owners" alt="Each row’s worker" src="%s">)", url);
  }
  return absl::StrFormat(kCard, index, NameOfLayer(layer), height, owners,
                         width, mask, Figures(layer, pixel));
}

}  // namespace

absl::StatusOr<std::string> MasksSection(const Survey& survey,
                                         const std::vector<int>& shown) {
  if (shown.empty()) return "";
  const auto longest_side =
      static_cast<int>(std::sqrt(kMostPixels / shown.size()));
  std::string cards;
  for (const int index : shown) {
    SM_ASSIGN_OR_RETURN(const std::string card,
                        Card(survey.layers[index], index, longest_side));
    cards += card;
  }
  return absl::StrFormat(kSection, Legend(survey, shown), cards);
}

}  // namespace sparse_matmul::internal
