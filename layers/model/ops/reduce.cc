#include "layers/model/ops/reduce.h"

#include <iterator>

#include "layers/model/ops/definition.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// In the order of the enumeration.
constexpr const char* kNames[] = {"reduce_sum", "reduce_mean", "reduce_max",
                                  "reduce_maximum"};
static_assert(std::size(kNames) == kReductions);

class ReduceDefinition final : public Definition<Reduce, schema::Reduce> {
 public:
  const char* Name(const Reduce& reduce) const override {
    return kNames[static_cast<int>(reduce.function)];
  }

  absl::Status Check(const Reduce& reduce,
                     const NodeSizes& sizes) const override {
    SM_RETURN_IF_ERROR(
        CheckFunction(static_cast<int>(reduce.function), kReductions));
    return sizes.Expect({sizes.WholeRuns()}, {sizes.output()});
  }

  uint32_t FormatNeeded(const Reduce& reduce) const override {
    return reduce.function > Reduction::kMax ? 4 : 1;
  }

  flatbuffers::Offset<schema::Reduce> Write(
      const Reduce& reduce, BufferWriter& writer) const override {
    return schema::CreateReduce(writer.builder(),
                                static_cast<uint8_t>(reduce.function));
  }

  Reduce Read(const schema::Reduce& table,
              BufferReader& /*reader*/) const override {
    return {static_cast<Reduction>(table.function())};
  }

  void MakeTasks(const Reduce& reduce, TaskMaker& maker) const override {
    const ReduceKernel kernel =
        maker.kernels().reduce[static_cast<int>(reduce.function)];
    const int run = maker.Input(0).size / maker.OutputSize();
    maker.GiveToAll([kernel, run, in = maker.Input(0).at,
                     out = maker.AllocateWhole()](const Frame& frame) {
      kernel(frame[in], run, out.size, frame[out.at]);
    });
  }
};

}  // namespace

const Definition<Reduce, schema::Reduce>& DefinitionOf(
    const Reduce& /*reduce*/) {
  static constexpr ReduceDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
