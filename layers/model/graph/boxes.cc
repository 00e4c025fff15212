#include "layers/model/graph/boxes.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>

namespace sparse_matmul::internal {
namespace {

// Bounds the memory that a list without a pattern takes.
constexpr size_t kMostRuns = size_t{1} << 18;

class Finder {
 public:
  explicit Finder(absl::Span<const int64_t> borders) : borders_(borders) {}

  // Stretches of the list whose indices are evenly spaced.
  std::optional<std::vector<Box>> Runs(absl::Span<const int32_t> list) const {
    std::vector<Box> runs;
    for (size_t first = 0; first < list.size();) {
      if (runs.size() == kMostRuns) return std::nullopt;
      Box& run = runs.emplace_back();
      run.to = static_cast<int32_t>(first);
      run.from = list[first];
      const auto [low, high] = PartOf(run.from);
      const int64_t stride =
          first + 1 < list.size() ? int64_t{list[first + 1]} - run.from : 0;
      size_t end = first + 1;
      while (end < list.size() && list[end] >= low && list[end] < high &&
             list[end] - int64_t{list[end - 1]} == stride)
        ++end;
      // Any two are evenly spaced, and the second may start a longer run.
      if (end - first < 3) end = first + 1;
      if (end - first > 1) {
        run.axes[run.rank++] = {static_cast<int32_t>(end - first), 1,
                                static_cast<int32_t>(stride)};
      }
      first = end;
    }
    return runs;
  }

  // Joins boxes of one shape that are evenly spaced. Returns whether any were.
  bool Join(std::vector<Box>& boxes) const {
    std::sort(boxes.begin(), boxes.end(), [&](const Box& a, const Box& b) {
      const int order = Compare(a, b);
      return order != 0 ? order < 0 : a.to < b.to;
    });
    std::vector<Box> joined;
    for (size_t first = 0; first < boxes.size();) {
      size_t count = CountEven(boxes, first);
      if (count == 2 && CountEven(boxes, first + 1) > 2) count = 1;
      Box& box = joined.emplace_back(boxes[first]);
      if (count > 1) {
        box.axes[box.rank++] = {static_cast<int32_t>(count),
                                boxes[first + 1].to - box.to,
                                boxes[first + 1].from - box.from};
      }
      first += count;
    }
    boxes.swap(joined);
    return boxes.size() < joined.size();
  }

 private:
  // The borders around an index.
  std::pair<int64_t, int64_t> PartOf(int32_t index) const {
    using Limits = std::numeric_limits<int64_t>;
    const auto* above =
        std::upper_bound(borders_.begin(), borders_.end(), index);
    return {above == borders_.begin() ? Limits::min() : above[-1],
            above == borders_.end() ? Limits::max() : *above};
  }

  // Zero if they have the same shape, between the same borders.
  int Compare(const Box& a, const Box& b) const {
    for (int i = 0; i < Box::kMostAxes; ++i) {
      for (const auto field :
           {&Box::Axis::size, &Box::Axis::to, &Box::Axis::from}) {
        if (a.axes[i].*field != b.axes[i].*field)
          return a.axes[i].*field < b.axes[i].*field ? -1 : 1;
      }
    }
    const auto [low, high] = PartOf(a.from);
    if (b.from >= high) return -1;
    return b.from < low ? 1 : 0;
  }

  size_t CountEven(const std::vector<Box>& boxes, size_t first) const {
    const Box* const run = &boxes[first];
    size_t count = 1;
    while (run->rank < Box::kMostAxes && first + count < boxes.size() &&
           Compare(run[0], run[count]) == 0 &&
           run[count].to - run[count - 1].to == run[1].to - run[0].to &&
           run[count].from - run[count - 1].from == run[1].from - run[0].from)
      ++count;
    return count;
  }

  absl::Span<const int64_t> borders_;
};

}  // namespace

int64_t Box::volume() const {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.size;
  return count;
}

std::optional<std::vector<Box>> FindBoxes(absl::Span<const int32_t> indices,
                                          absl::Span<const int64_t> borders) {
  const Finder finder(borders);
  std::optional<std::vector<Box>> boxes = finder.Runs(indices);
  for (int i = 0; boxes && i < Box::kMostAxes; ++i) {
    if (!finder.Join(*boxes)) break;
  }
  return boxes;
}

}  // namespace sparse_matmul::internal
