#include "layers/model/ops/dft.h"

#include <algorithm>
#include <memory>

#include "layers/model/ops/definition.h"
#include "numerics/fft.h"
#include "numerics/platform/errors.h"

namespace sparse_matmul::internal {
namespace {

class DftDefinition final : public Definition<Dft, schema::Dft> {
 public:
  const char* Name(const Dft& dft) const override {
    return dft.inverse ? "inverse_dft" : "dft";
  }

  absl::Status Check(const Dft& dft, const NodeSizes& sizes) const override {
    if (!RealFft::Takes(dft.size)) {
      return Invalid("a transform of ", dft.size,
                     " samples is not even, or has a prime factor above 5");
    }
    const int64_t runs =
        std::max<int64_t>(sizes.output() / dft.output_run(), 1);
    return sizes.Expect({runs * dft.input_run()}, {runs * dft.output_run()});
  }

  uint32_t FormatNeeded(const Dft& /*dft*/) const override { return 4; }

  flatbuffers::Offset<schema::Dft> Write(const Dft& dft,
                                         BufferWriter& writer) const override {
    return schema::CreateDft(writer.builder(), dft.size, dft.inverse);
  }

  Dft Read(const schema::Dft& table, BufferReader& /*reader*/) const override {
    return {table.size(), table.inverse()};
  }

  void MakeTasks(const Dft& dft, TaskMaker& maker) const override {
    const auto fft = std::make_shared<const RealFft>(dft.size);
    const auto transform = dft.inverse ? &RealFft::Inverse : &RealFft::Forward;
    maker.NeedScratch(fft->scratch_floats() * sizeof(float));
    maker.GiveToAll([dft, fft, transform, in = maker.Input(0),
                     out = maker.Allocate()](const Frame& frame) {
      for (int64_t run = 0; run < in.size / dft.input_run(); ++run) {
        ((*fft).*transform)(frame[in.at] + run * dft.input_run(),
                            reinterpret_cast<float*>(frame.scratch),
                            frame[out] + run * dft.output_run());
      }
    });
  }
};

}  // namespace

const Definition<Dft, schema::Dft>& DefinitionOf(const Dft& /*dft*/) {
  static constexpr DftDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
