#include <cstdint>

#include "examples/vocoder/vocoder.h"
#include "gtest/gtest.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/shared_data.h"

namespace vocoder {
namespace {

using csrblocksparse::test::AllocationsOnThisThread;
using sparse_matmul::internal::SharedData;

TEST(VocoderAllocationTest, NotEvenTheFirstFrameAllocates) {
  SKIP_WITHOUT_SHARED_DATA();
  const Weights weights = ReadWeights(SharedData("lyra/vocoder")).value();
  Vocoder vocoder = Vocoder::Create(weights, {}).value();
  Frame frame{};
  const int64_t before = AllocationsOnThisThread();
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(vocoder.Process(frame));
  EXPECT_EQ(AllocationsOnThisThread(), before);
}

}  // namespace
}  // namespace vocoder
