// What a layer tells a DebugLog.

#include <algorithm>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/layers/sparse_linear_layer.h"
#include "tests/support/captured_log.h"

namespace csrblocksparse::test {
namespace {

using sparse_matmul::DebugOptions;
using sparse_matmul::DebugSpan;
using sparse_matmul::internal::CapturedLog;
using testing::ElementsAre;
using testing::IsEmpty;

// It holds values below 4, and a sum of its products holds those below 32.
using Fixed = fixed16<2>;

DebugOptions Reporting() {
  DebugOptions options;
  options.report_saturation = true;
  return options;
}

// Each of 32 outputs is 1 plus the sum of a column's 16 inputs, all alike.
template <typename In, typename Out>
void Multiply(const std::vector<float>& columns, int workers = 1) {
  auto layer = CreateConstantLayer<In, In>(32, 16, -1);
  layer.PrepareForThreads(workers);
  FatCacheAlignedVector<In> input(16, columns.size());
  FatCacheAlignedVector<Out> output(32, columns.size());
  for (size_t i = 0; i < input.size(); ++i) input[i] = In(columns[i / 16]);
  for (int tid = 0; tid < workers; ++tid)
    layer.SpMM_bias(input, &output, /*relu=*/false, tid);
}

TEST(SaturationTest, NothingIsSaidWithinRangeOrUnasked) {
  {
    CapturedLog log(Reporting());
    Multiply<Fixed, Fixed>({0.125, -0.25});
    Multiply<Fixed, float>({1.9});
    Multiply<float, float>({1e30});
    EXPECT_THAT(log.Lines(), IsEmpty());
  }
  CapturedLog log;
  Multiply<Fixed, Fixed>({9});
  EXPECT_THAT(log.Lines(), IsEmpty());
}

TEST(SaturationTest, CountsOutputsInputsAndWrappedSums) {
  CapturedLog log(Reporting());
  Multiply<Fixed, Fixed>({1, 0, -1});
  Multiply<Fixed, float>({0, 2});
  Multiply<Fixed, float>({-9, 0});
  Multiply<float, Fixed>({1});
  EXPECT_THAT(
      log.Lines(),
      ElementsAre("32x16 layer, tid 0: 0 input(s) and 64 output(s) saturated, "
                  "0 sum(s) wrapped",
                  "32x16 layer, tid 0: 0 input(s) and 0 output(s) saturated, "
                  "32 sum(s) wrapped",
                  "32x16 layer, tid 0: 16 input(s) and 0 output(s) saturated, "
                  "32 sum(s) wrapped",
                  "32x16 layer, tid 0: 0 input(s) and 32 output(s) saturated, "
                  "0 sum(s) wrapped"));
}

TEST(SaturationTest, EachWorkerCountsItsOwnRows) {
  CapturedLog log(Reporting());
  Multiply<Fixed, float>({9}, /*workers=*/2);
  EXPECT_THAT(
      log.Lines(),
      ElementsAre("32x16 layer, tid 0: 16 input(s) and 0 output(s) saturated, "
                  "16 sum(s) wrapped",
                  "32x16 layer, tid 1: 0 input(s) and 0 output(s) saturated, "
                  "16 sum(s) wrapped"));
}

TEST(LayerSpanTest, EachCallIsASpan) {
  std::vector<DebugSpan> spans;
  DebugOptions options;
  options.span_sink = [&](const DebugSpan& span) { spans.push_back(span); };
  CapturedLog log(options);
  Multiply<float, float>({1}, /*workers=*/2);
  EXPECT_THAT(log.Lines(), IsEmpty());
  ASSERT_EQ(spans.size(), 2);
  EXPECT_FALSE(spans[0].waiting || spans[1].waiting);
  const auto times = {spans[0].start, spans[0].end, spans[1].start,
                      spans[1].end};
  EXPECT_TRUE(std::is_sorted(times.begin(), times.end()));
}

}  // namespace
}  // namespace csrblocksparse::test
