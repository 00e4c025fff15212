#include "layers/model/ops/constant.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "absl/base/casts.h"
#include "layers/model/ops/definition.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

class ConstantDefinition final : public Definition<Constant, schema::Constant> {
 public:
  const char* Name(const Constant& /*constant*/) const override {
    return "constant";
  }

  absl::Status Check(const Constant& constant,
                     const NodeSizes& sizes) const override {
    SM_RETURN_IF_ERROR(sizes.Expect({}, {sizes.output()}));
    return CheckCount("the constant", constant.values.size(), sizes.output());
  }

  uint32_t FormatNeeded(const Constant& constant) const override {
    return std::all_of(constant.values.begin(), constant.values.end(),
                       [](float x) { return std::isfinite(x); })
               ? 1
               : 4;
  }

  flatbuffers::Offset<schema::Constant> Write(
      const Constant& constant, BufferWriter& writer) const override {
    // One that is broadcast repeats a few numbers in a pattern.
    std::vector<float> distinct;
    std::vector<int32_t> places;
    std::unordered_map<uint32_t, int32_t> seen;
    for (const float value : constant.values) {
      const auto [place, is_new] =
          seen.try_emplace(absl::bit_cast<uint32_t>(value), seen.size());
      if (is_new) distinct.push_back(value);
      places.push_back(place->second);
    }
    const std::vector<int32_t> boxes =
        writer.AsBoxes(places, places.size() - distinct.size());
    if (boxes.empty())
      return schema::CreateConstant(writer.builder(),
                                    writer.Write(constant.values));
    const auto values = writer.Write(distinct);
    return schema::CreateConstant(writer.builder(), values,
                                  writer.Write(boxes));
  }

  Constant Read(const schema::Constant& table,
                BufferReader& reader) const override {
    std::vector<float> stored = reader.Read(table.values());
    if (table.boxes() == nullptr) return {std::move(stored)};
    Constant constant;
    for (const size_t place : reader.ReadBoxes(table.boxes())) {
      if (place >= stored.size()) {
        reader.Refuse("a constant's boxes lie outside its values");
        break;
      }
      constant.values.push_back(stored[place]);
    }
    return constant;
  }

  void MakeTasks(const Constant& constant, TaskMaker& maker) const override {
    maker.GiveToAll(
        [&constant, out = maker.AllocateWhole()](const Frame& frame) {
          std::copy_n(constant.values.data(), out.size, frame[out.at]);
        });
  }
};

}  // namespace

const Definition<Constant, schema::Constant>& DefinitionOf(
    const Constant& /*constant*/) {
  static constexpr ConstantDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
