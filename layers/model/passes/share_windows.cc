// Where a Gather lays out the overlapping windows of a convolution, this keeps
// each shared part once, and has the reader step through it. It also finds the
// padding that the reader can skip.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "layers/model/passes/passes.h"

namespace sparse_matmul::internal {
namespace {

using Indices = absl::Span<const int32_t>;

// Whether the window after `window` is that one, moved on by `stride`.
bool Continues(const int32_t* window, int width, int stride) {
  return std::equal(window + stride, window + width, window + width);
}

// How far most windows move, or else `width`.
int FindStride(Indices indices, int width) {
  // Padding repeats, and so matches at many strides.
  constexpr int kMostTried = 8;
  const size_t count = indices.size() / width;
  // Either may be the last of a row.
  for (const size_t place : {count / 2 - 1, count / 3}) {
    const int32_t* window = &indices[place * width];
    const int32_t* next = window + width;
    const int32_t* mark = std::find_if(
        next, next + width, [](int32_t i) { return i != Gather::kZero; });
    for (int stride = 1, tried = 0;
         stride + (mark - next) < width && tried < kMostTried; ++stride) {
      if (window[stride + (mark - next)] != *mark) continue;
      if (Continues(window, width, stride)) return stride;
      ++tried;
    }
  }
  return width;
}

// For `Stage::unpadded`. `all` has every window in full.
std::vector<Range> FindUnpadded(Indices all, int width,
                                const std::vector<WindowRun>& runs) {
  // Longer runs have too little padding to pay for being read across.
  constexpr int kLongestRun = 12;
  const int length = runs[0].count;
  const auto differs = [&](const WindowRun& run) {
    return run.count != length;
  };
  if (length > kLongestRun || runs.size() < size_t{2} * length ||
      std::any_of(runs.begin(), runs.end(), differs))
    return {};
  std::vector<Range> parts(length);
  for (size_t position = 0; position < all.size() / width; ++position) {
    const Indices window = all.subspan(position * width, width);
    const auto is_input = [](int32_t i) { return i != Gather::kZero; };
    const auto* first = std::find_if(window.begin(), window.end(), is_input);
    if (first == window.end()) continue;
    const auto last = std::find_if(window.rbegin(), window.rend(), is_input);
    Range& part = parts[position % length];
    part = Hull(part, {static_cast<int>(first - window.begin()),
                       static_cast<int>(window.rend() - last)});
  }
  const auto whole = [&](Range part) { return part.size() == width; };
  if (std::all_of(parts.begin(), parts.end(), whole)) return {};
  return parts;
}

void Share(Stage& source, int width, Stage& reader) {
  // A product needs several columns at a time to be fast.
  constexpr size_t kShortestRun = 4;
  const Indices all = std::get<Gather>(*source.operation).indices;
  const size_t count = all.size() / width;
  if (count < kShortestRun) return;
  const int stride = FindStride(all, width);
  if (stride == width) return;
  Gather shared;
  std::vector<WindowRun> runs;
  for (const int32_t* window = all.begin(); window != all.end();
       window += width) {
    const bool continues =
        !runs.empty() && Continues(window - width, width, stride);
    if (!continues)
      runs.push_back({static_cast<int>(shared.indices.size()), stride, 0});
    ++runs.back().count;
    shared.indices.insert(shared.indices.end(),
                          window + (continues ? width - stride : 0),
                          window + width);
  }
  if (runs.size() * kShortestRun > count) return;
  reader.unpadded = FindUnpadded(all, width, runs);
  source.Rewrite(std::move(shared));
  reader.windows = std::move(runs);
}

}  // namespace

void ShareWindows(StagedGraph& staged) {
  for (Stage& reader : staged.stages) {
    if (!reader.Is<Linear, Depthwise>() || reader.offloaded) continue;
    Stage* source = staged.SoleSource(reader.inputs[0]);
    if (source == nullptr || !source->Is<Gather>()) continue;
    const auto* filter = std::get_if<Depthwise>(reader.operation);
    Share(*source,
          filter != nullptr ? static_cast<int>(filter->weights.size())
                            : reader.linear->matrix.weights.cols,
          reader);
  }
}

}  // namespace sparse_matmul::internal
