#include "layers/model/ops/contract.h"

#include <algorithm>
#include <cstddef>

#include "layers/limits.h"
#include "layers/model/ops/definition.h"
#include "numerics/platform/errors.h"

namespace sparse_matmul::internal {
namespace {

class ContractDefinition final : public Definition<Contract, schema::Contract> {
 public:
  const char* Name(const Contract& /*contract*/) const override {
    return "contract";
  }

  absl::Status Check(const Contract& contract,
                     const NodeSizes& sizes) const override {
    const auto [rows, depth, cols] = contract;
    if (std::min({rows, depth, cols}) < 1 ||
        std::max({rows, depth, cols}) > kMaxDimension) {
      return Invalid("it cannot multiply ", rows, " x ", depth, " by ", depth,
                     " x ", cols);
    }
    const int64_t count = std::max<int64_t>(sizes.output() / rows / cols, 1);
    return sizes.Expect({count * rows * depth, count * depth * cols},
                        {count * rows * cols});
  }

  uint32_t FormatNeeded(const Contract& /*contract*/) const override {
    return 4;
  }

  flatbuffers::Offset<schema::Contract> Write(
      const Contract& contract, BufferWriter& writer) const override {
    return schema::CreateContract(writer.builder(), contract.rows,
                                  contract.depth, contract.cols);
  }

  Contract Read(const schema::Contract& table,
                BufferReader& /*reader*/) const override {
    return {table.rows(), table.depth(), table.cols()};
  }

  void MakeTasks(const Contract& contract, TaskMaker& maker) const override {
    maker.GiveToAll([kernel = maker.kernels().contract, contract,
                     a = maker.Input(0).at, b = maker.Input(1).at,
                     out = maker.AllocateWhole()](const Frame& frame) {
      const auto [rows, depth, cols] = contract;
      for (ptrdiff_t i = 0; i < out.size / rows / cols; ++i) {
        kernel(frame[a] + i * rows * depth, frame[b] + i * depth * cols, rows,
               depth, cols, frame[out.at] + i * rows * cols);
      }
    });
  }
};

}  // namespace

const Definition<Contract, schema::Contract>& DefinitionOf(
    const Contract& /*contract*/) {
  static constexpr ContractDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
