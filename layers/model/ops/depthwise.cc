#include "layers/model/ops/depthwise.h"

#include <algorithm>
#include <cstddef>

#include "layers/model/ops/definition.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

class DepthwiseDefinition final
    : public Definition<Depthwise, schema::Depthwise> {
 public:
  const char* Name(const Depthwise& /*filter*/) const override {
    return "depthwise";
  }

  absl::Status Check(const Depthwise& filter,
                     const NodeSizes& sizes) const override {
    if (filter.bias.empty() || filter.weights.size() < filter.bias.size())
      return Invalid("it has no channels, or no taps");
    const int64_t channels = filter.channels();
    SM_RETURN_IF_ERROR(
        CheckFloats("the weights", filter.weights, filter.taps() * channels));
    SM_RETURN_IF_ERROR(CheckFloats("the bias", filter.bias, channels));
    const int64_t positions = std::max<int64_t>(sizes.output() / channels, 1);
    return sizes.Expect({positions * filter.taps() * channels},
                        {positions * channels});
  }

  uint32_t FormatNeeded(const Depthwise& /*filter*/) const override {
    return 4;
  }

  flatbuffers::Offset<schema::Depthwise> Write(
      const Depthwise& filter, BufferWriter& writer) const override {
    const auto weights = writer.Write(filter.weights);
    const auto bias = writer.Write(filter.bias);
    return schema::CreateDepthwise(writer.builder(), weights, bias);
  }

  Depthwise Read(const schema::Depthwise& table,
                 BufferReader& reader) const override {
    return {reader.Read(table.weights()), reader.Read(table.bias())};
  }

  void MakeTasks(const Depthwise& filter, TaskMaker& maker) const override {
    const int channels = filter.channels();
    maker.GiveToAll(
        [kernel = maker.kernels().depthwise, &filter, channels,
         taps = filter.taps(),
         runs = maker.stage().WindowRuns(maker.OutputSize() / channels,
                                         filter.taps() * channels),
         in = maker.Input(0).at, out = maker.Allocate()](const Frame& frame) {
          float* to = frame[out];
          for (const WindowRun& run : runs) {
            kernel({frame[in] + run.start, run.stride, run.count,
                    filter.weights.data(), filter.bias.data(), taps, channels,
                    to});
            to += static_cast<ptrdiff_t>(run.count) * channels;
          }
        });
  }
};

}  // namespace

const Definition<Depthwise, schema::Depthwise>& DefinitionOf(
    const Depthwise& /*depthwise*/) {
  static constexpr DepthwiseDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
