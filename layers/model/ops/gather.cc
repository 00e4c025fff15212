#include "layers/model/ops/gather.h"

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <utility>

#include "layers/model/ops/definition.h"
#include "layers/model/run/box_copy.h"
#include "numerics/platform/errors.h"

namespace sparse_matmul::internal {
namespace {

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

  const std::vector<int64_t>& starts() const { return starts_; }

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

// Copies scattered floats into one vector.
class GatherTask {
 public:
  GatherTask(const std::vector<int32_t>& indices, const PlacedStage& placed,
             Location output)
      : output_(output) {
    // Fewer elements are moved faster one by one.
    constexpr int64_t kSmallestBox = 8;
    const Sources sources(placed);
    const auto locate = [&](int64_t index) {
      if (index == Gather::kZero) return ValueStore::kZero;
      const auto [input, offset] = sources.Find(static_cast<int32_t>(index));
      return placed.Input(input).at + offset;
    };
    std::map<std::pair<Space, int>, std::vector<Element>> elements;
    const auto add_element = [&](int64_t to, int64_t index) {
      const Location from = locate(index);
      elements[{from.space, from.stride}].push_back(
          {static_cast<uint32_t>(from.offset), static_cast<uint32_t>(to)});
    };
    const auto boxes = FindBoxes(indices, sources.starts());
    for (size_t i = 0; !boxes && i < indices.size(); ++i)
      add_element(static_cast<int64_t>(i), indices[i]);
    for (const Box& box : boxes.value_or(std::vector<Box>())) {
      if (box.volume() < kSmallestBox) {
        box.ForEach(add_element);
      } else {
        parts_.push_back(
            {locate(box.from), box.to, BoxCopy(box, placed.kernels().copy)});
      }
    }
    for (auto& [origin, list] : elements)
      scattered_.push_back({{origin.first, 0, origin.second}, std::move(list)});
  }

  void Run(const Frame& frame) const {
    float* const output = frame[output_];
    const int stride = frame.stride(output_);
    for (const Part& part : parts_) {
      part.copy(frame[part.from], output + part.to,
                {frame.columns, stride, frame.stride(part.from)});
    }
    for (const auto& [origin, elements] : scattered_) {
      for (ptrdiff_t column = 0; column < frame.columns; ++column) {
        const float* const source = frame.InColumn(origin, column);
        for (const Element element : elements)
          output[column * stride + element.to] = source[element.from];
      }
    }
  }

 private:
  struct Part {
    Location from;
    int32_t to;
    BoxCopy copy;
  };

  struct Element {
    uint32_t from;
    uint32_t to;
  };

  struct Scattered {
    Location origin;
    std::vector<Element> elements;
  };

  Location output_;
  std::vector<Part> parts_;
  std::vector<Scattered> scattered_;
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
    const std::vector<int32_t> boxes =
        writer.AsBoxes(gather.indices, gather.indices.size());
    if (!boxes.empty())
      return schema::CreateGather(writer.builder(), {}, writer.Write(boxes));
    return schema::CreateGather(writer.builder(), writer.Write(gather.indices));
  }

  Gather Read(const schema::Gather& table,
              BufferReader& reader) const override {
    return {table.boxes() != nullptr ? reader.ReadBoxes(table.boxes())
                                     : reader.Read(table.indices())};
  }

  void MakeTasks(const Gather& gather, TaskMaker& maker) const override {
    const Sources sources(maker);
    if (sources.IsSlice(gather.indices)) {
      const auto [input, offset] = sources.Find(gather.indices.front());
      return maker.Alias(input, offset);
    }
    maker.TakeAllColumns();
    maker.GiveToAll([task = std::make_shared<GatherTask>(
                         gather.indices, maker, maker.AllocateWhole().at)](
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
