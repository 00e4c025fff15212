#include "layers/model/ops/binary.h"

#include <iterator>

#include "layers/model/ops/definition.h"
#include "layers/model/run/rows.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// In the order of the enumeration.
constexpr const char* kNames[] = {
    "add", "subtract", "multiply", "divide", "power",         "min",
    "max", "minimum",  "maximum",  "less",   "less_or_equal", "equal"};
static_assert(std::size(kNames) == kBinaryFunctions);

// An operand of a stage that works in rows.
class Viewed {
 public:
  Viewed(const PlacedStage& placed, size_t input)
      : at_(placed.Input(input).at),
        view_(placed.stage().views[input].value_or(
            placed.Input(input).size == 1 ? View{0, 0, true}
                                          : View{0, placed.stage().row})) {}

  BinaryOperand In(const Frame& frame) const {
    return {frame[at_] + view_.start, view_.lone, view_.stride};
  }

 private:
  Location at_;
  View view_;
};

class BinaryDefinition final : public Definition<Binary, schema::Binary> {
 public:
  const char* Name(const Binary& binary) const override {
    return kNames[static_cast<int>(binary.function)];
  }

  absl::Status Check(const Binary& binary,
                     const NodeSizes& sizes) const override {
    SM_RETURN_IF_ERROR(
        CheckFunction(static_cast<int>(binary.function), kBinaryFunctions));
    const int64_t size = sizes.output();
    const bool lone_first = !sizes.inputs.empty() && sizes.inputs.front() == 1;
    const bool lone_second =
        !sizes.inputs.empty() && sizes.inputs.back() == 1 && !lone_first;
    return sizes.Expect({lone_first ? 1 : size, lone_second ? 1 : size},
                        {size});
  }

  uint32_t FormatNeeded(const Binary& binary) const override {
    return binary.function > BinaryFunction::kMax ? 4 : 1;
  }

  flatbuffers::Offset<schema::Binary> Write(
      const Binary& binary, BufferWriter& writer) const override {
    return schema::CreateBinary(writer.builder(),
                                static_cast<uint8_t>(binary.function));
  }

  Binary Read(const schema::Binary& table,
              BufferReader& /*reader*/) const override {
    return {static_cast<BinaryFunction>(table.function())};
  }

  void MakeTasks(const Binary& binary, TaskMaker& maker) const override {
    const BinaryKernel kernel =
        maker.kernels().binary[static_cast<int>(binary.function)];
    const Placed out = maker.AllocateWhole();
    if (const int row = maker.stage().row; row > 0) {
      return maker.GiveToAll([kernel, row, a = Viewed(maker, 0),
                              b = Viewed(maker, 1), out](const Frame& frame) {
        kernel(a.In(frame), b.In(frame), {row, out.size / row, row},
               frame[out.at]);
      });
    }
    maker.TakeAllColumns();
    maker.GiveToAll([kernel, a = maker.Input(0), b = maker.Input(1),
                     out](const Frame& frame) {
      CombineRows(kernel, frame.Rows(a), frame.Rows(b), frame.ExtentOf(out),
                  frame[out.at]);
    });
  }
};

}  // namespace

const Definition<Binary, schema::Binary>& DefinitionOf(
    const Binary& /*binary*/) {
  static constexpr BinaryDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
