#include "layers/model/gather_task.h"

#include <algorithm>

namespace sparse_matmul::internal {
namespace {

// Fewer elements are moved faster one by one.
constexpr size_t kShortestRun = 6;

// How many of `sources`, from the first on, lie `stride` floats apart.
size_t RunLength(absl::Span<const Location> sources, size_t stride) {
  size_t length = 1;
  while (length < sources.size() &&
         sources[length] == sources[0] + length * stride)
    ++length;
  return length;
}

}  // namespace

GatherTask::GatherTask(absl::Span<const Location> sources, Location output)
    : output_(output) {
  for (uint32_t to = 0; to < sources.size();) {
    const Location from = sources[to];
    const size_t copied = RunLength(sources.subspan(to), 1);
    const auto size = static_cast<uint32_t>(
        std::max(copied, RunLength(sources.subspan(to), 0)));
    if (size >= kShortestRun) {
      (size == copied ? copies_ : fills_).push_back({from, to, size});
      to += size;
    } else {
      elements_[static_cast<int>(from.space)].push_back(
          {static_cast<uint32_t>(from.offset), to++});
    }
  }
}

void GatherTask::Run(const Frame& frame) const {
  float* const output = frame[output_];
  for (const Stretch& run : copies_)
    std::copy_n(frame[run.from], run.size, output + run.to);
  for (const Stretch& run : fills_)
    std::fill_n(output + run.to, run.size, float{*frame[run.from]});
  for (int space = 0; space < kSpaces; ++space) {
    const float* const source = frame.spaces[space];
    for (const Element element : elements_[space])
      output[element.to] = source[element.from];
  }
}

}  // namespace sparse_matmul::internal
