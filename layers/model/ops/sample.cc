#include "layers/model/ops/sample.h"

#include "layers/model/ops/definition.h"

namespace sparse_matmul::internal {
namespace {

class SampleDefinition final
    : public FieldlessDefinition<Sample, schema::Sample, 2> {
 public:
  const char* Name(const Sample& /*sample*/) const override { return "sample"; }

  absl::Status Check(const Sample& /*sample*/,
                     const NodeSizes& sizes) const override {
    return sizes.Expect({sizes.WholeRuns(), sizes.output()}, {sizes.output()});
  }

  void MakeTasks(const Sample& /*sample*/, TaskMaker& maker) const override {
    const int count = maker.OutputSize();
    const int run = maker.Input(0).size / count;
    maker.NeedScratch(maker.Input(0).size * sizeof(float));
    maker.GiveToAll([count, run, kernel = maker.kernels().sample,
                     logits = maker.Input(0).at, uniforms = maker.Input(1).at,
                     out = maker.Allocate()](const Frame& frame) {
      kernel(frame[logits], frame[uniforms], run, count,
             reinterpret_cast<float*>(frame.scratch), frame[out]);
    });
  }
};

}  // namespace

const Definition<Sample, schema::Sample>& DefinitionOf(
    const Sample& /*sample*/) {
  static constexpr SampleDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
