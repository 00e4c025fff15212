#include "layers/model/ops/gather.h"

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>

#include "absl/types/span.h"
#include "layers/model/ops/definition.h"
#include "numerics/platform/errors.h"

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

// Copies scattered floats into one vector.
class GatherTask {
 public:
  // Element i of `output` comes from `sources[i]`.
  GatherTask(absl::Span<const Location> sources, Location output);

  void Run(const Frame& frame) const;

 private:
  struct Stretch {
    Location from;
    uint32_t to;
    uint32_t size;
  };

  struct Element {
    uint32_t from;
    uint32_t to;
  };

  Location output_;
  std::vector<Stretch> copies_;
  std::vector<Stretch> fills_;  // Each repeats one source.
  std::array<std::vector<Element>, kSpaces> elements_;
};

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

// Which input each index picks from, and where.
class Sources {
 public:
  struct Source {
    size_t input;
    size_t offset;
  };

  explicit Sources(const PlacedStage& placed) {
    for (const Placed input : placed.Inputs())
      starts_.push_back(starts_.back() + input.size);
  }

  // `index` is not Gather::kZero.
  Source Find(int32_t index) const {
    const auto start =
        std::upper_bound(starts_.begin(), starts_.end(), index) - 1;
    return {static_cast<size_t>(start - starts_.begin()),
            static_cast<size_t>(index - *start)};
  }

  // Whether these pick a slice of one input, which needs no copy.
  bool IsSlice(const std::vector<int32_t>& indices) const {
    const auto gap =
        std::adjacent_find(indices.begin(), indices.end(),
                           [](int64_t a, int64_t b) { return b != a + 1; });
    return gap == indices.end() && indices.front() != Gather::kZero &&
           Find(indices.back()).offset >= indices.size() - 1;
  }

 private:
  std::vector<int64_t> starts_ = {0};
};

class GatherDefinition final : public Definition<Gather, schema::Gather> {
 public:
  const char* Name(const Gather& /*gather*/) const override { return "gather"; }

  absl::Status Check(const Gather& gather,
                     const NodeSizes& sizes) const override {
    const int64_t end =
        std::accumulate(sizes.inputs.begin(), sizes.inputs.end(), int64_t{0});
    for (const int32_t index : gather.indices) {
      if (index < Gather::kZero || index >= end) {
        return Invalid("index ", index, " is outside its ", end, " inputs");
      }
    }
    return sizes.Expect(sizes.inputs,
                        {static_cast<int64_t>(gather.indices.size())});
  }

  uint32_t FormatNeeded(const Gather& /*gather*/) const override { return 1; }

  flatbuffers::Offset<schema::Gather> Write(
      const Gather& gather, BufferWriter& writer) const override {
    return schema::CreateGather(writer.builder(), writer.Write(gather.indices));
  }

  Gather Read(const schema::Gather& table,
              BufferReader& reader) const override {
    return {reader.Read(table.indices())};
  }

  void MakeTasks(const Gather& gather, TaskMaker& maker) const override {
    const Sources sources(maker);
    if (sources.IsSlice(gather.indices)) {
      const auto [input, offset] = sources.Find(gather.indices.front());
      return maker.Alias(input, offset);
    }
    std::vector<Location> from(gather.indices.size(), ValueStore::kZero);
    for (size_t i = 0; i < from.size(); ++i) {
      if (gather.indices[i] == Gather::kZero) continue;
      const auto [input, offset] = sources.Find(gather.indices[i]);
      from[i] = maker.Input(input).at + offset;
    }
    maker.GiveToAll(
        [task = std::make_shared<GatherTask>(from, maker.AllocateWhole().at)](
            const Frame& frame) { task->Run(frame); });
  }

  std::vector<Placed> Reads(const Gather& gather, const PlacedStage& placed,
                            int /*worker*/) const override {
    if (Sources(placed).IsSlice(gather.indices)) return {};
    return placed.Inputs();
  }
};

}  // namespace

const Definition<Gather, schema::Gather>& DefinitionOf(
    const Gather& /*gather*/) {
  static constexpr GatherDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
