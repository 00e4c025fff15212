#include "layers/model/ops/constant.h"

#include <algorithm>
#include <cmath>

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
    const auto [values, boxes] = writer.WritePattern(constant.values);
    return schema::CreateConstant(writer.builder(), values, boxes);
  }

  Constant Read(const schema::Constant& table,
                BufferReader& reader) const override {
    return {reader.ReadPattern(table.values(), table.boxes())};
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
