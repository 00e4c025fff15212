#include "layers/model/ops/where.h"

#include <algorithm>

#include "layers/model/ops/definition.h"

namespace sparse_matmul::internal {
namespace {

class WhereDefinition final
    : public FieldlessDefinition<Where, schema::Where, 4> {
 public:
  const char* Name(const Where& /*where*/) const override { return "where"; }

  absl::Status Check(const Where& /*where*/,
                     const NodeSizes& sizes) const override {
    const std::vector<int64_t>& given = sizes.inputs;
    std::vector<int64_t> wanted(3, sizes.output());
    const bool any_whole =
        std::find(given.begin(), given.end(), sizes.output()) != given.end();
    for (size_t i = 0; i < std::min(wanted.size(), given.size()); ++i) {
      if (any_whole && given[i] == 1) wanted[i] = 1;
    }
    return sizes.Expect(wanted, {sizes.output()});
  }

  void MakeTasks(const Where& /*where*/, TaskMaker& maker) const override {
    maker.GiveToAll([kernel = maker.kernels().where, condition = maker.Input(0),
                     yes = maker.Input(1), no = maker.Input(2),
                     out = maker.AllocateWhole()](const Frame& frame) {
      kernel({frame[condition.at], condition.size == 1},
             {frame[yes.at], yes.size == 1}, {frame[no.at], no.size == 1},
             out.size, frame[out.at]);
    });
  }
};

}  // namespace

const Definition<Where, schema::Where>& DefinitionOf(const Where& /*where*/) {
  static constexpr WhereDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
