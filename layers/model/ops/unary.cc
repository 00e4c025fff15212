#include "layers/model/ops/unary.h"

#include <iterator>

#include "layers/model/ops/definition.h"
#include "layers/model/run/rows.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// In the order of the enumeration.
constexpr const char* kNames[] = {"relu",     "leaky_relu", "elu",      "clip",
                                  "sigmoid",  "tanh",       "softplus", "erf",
                                  "abs",      "sqrt",       "exp",      "log",
                                  "truncate", "sin",        "cos",      "atan"};
static_assert(std::size(kNames) == kUnaryFunctions);

class UnaryDefinition final : public Definition<Unary, schema::Unary> {
 public:
  const char* Name(const Unary& unary) const override {
    return kNames[static_cast<int>(unary.function)];
  }

  absl::Status Check(const Unary& unary,
                     const NodeSizes& sizes) const override {
    SM_RETURN_IF_ERROR(
        CheckFunction(static_cast<int>(unary.function), kUnaryFunctions));
    SM_RETURN_IF_ERROR(
        CheckFloats("a parameter", {unary.alpha, unary.beta}, 2));
    return sizes.Expect({sizes.output()}, {sizes.output()});
  }

  uint32_t FormatNeeded(const Unary& unary) const override {
    if (unary.function > UnaryFunction::kTruncate) return 4;
    return unary.function > UnaryFunction::kLog ? 2 : 1;
  }

  flatbuffers::Offset<schema::Unary> Write(
      const Unary& unary, BufferWriter& writer) const override {
    return schema::CreateUnary(writer.builder(),
                               static_cast<uint8_t>(unary.function),
                               unary.alpha, unary.beta);
  }

  Unary Read(const schema::Unary& table,
             BufferReader& /*reader*/) const override {
    return {static_cast<UnaryFunction>(table.function()), table.alpha(),
            table.beta()};
  }

  void MakeTasks(const Unary& unary, TaskMaker& maker) const override {
    maker.TakeAllColumns();
    maker.GiveToAll([&kernels = maker.kernels(), unary, in = maker.Input(0).at,
                     out = maker.AllocateWhole()](const Frame& frame) {
      MapRows(kernels, unary, frame[in], frame.stride(in), frame.ExtentOf(out),
              frame[out.at]);
    });
  }
};

}  // namespace

const Definition<Unary, schema::Unary>& DefinitionOf(const Unary& /*unary*/) {
  static constexpr UnaryDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
