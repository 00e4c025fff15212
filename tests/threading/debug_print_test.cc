#include "sparse_matmul/threading/debug_print.h"

#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/log.h"
#include "sparse_matmul/threading/sharded_array.h"
#include "sparse_matmul/threading/spin_barrier.h"
#include "tests/support/captured_log.h"
#include "tests/support/status_matchers.h"
#include "tests/support/threads.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::LaunchOnThreadsWithBarrier;
using csrblocksparse::SpinBarrier;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::UnorderedElementsAre;

template <typename... Values>
std::string Printed(absl::string_view format, const Values&... values) {
  CapturedLog log;
  DebugPrint(format, values...);
  return absl::StrJoin(log.Lines(), "\n");
}

DebugOptions Rings(int threads, size_t bytes) {
  DebugOptions options;
  options.threads = threads;
  options.bytes_per_thread = bytes;
  return options;
}

// The whole numbers after the first brace.
std::vector<int> NumbersIn(std::string text) {
  text.erase(0, text.find('{'));
  for (char& letter : text) {
    if (letter < '0' || letter > '9') letter = ' ';
  }
  std::istringstream words(text);
  std::vector<int> numbers;
  for (int number = 0; words >> number;) numbers.push_back(number);
  return numbers;
}

template <typename T>
std::vector<T> Counting(size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{0});
  return values;
}

TEST(DebugPrintTest, PlainText) {
  EXPECT_EQ(Printed("It works!"), "It works!");
  EXPECT_EQ(Printed("100%s {x} {"), "100%s {x} {");
}

TEST(DebugPrintTest, AValueWithoutAPlaceFollowsWithItsType) {
  EXPECT_EQ(Printed("DONE ", 123), "DONE s32[] 123");
  EXPECT_EQ(Printed("DONE ", 123.0F), "DONE f32[] 123");
  EXPECT_EQ(Printed("{} and", 1, 2U, 0.5), "1 and u32[] 2 f64[] 0.5");
  EXPECT_EQ(Printed("", int8_t{-1}, uint8_t{255}, int16_t{-2}, uint16_t{65535}),
            "s8[] -1 u8[] 255 s16[] -2 u16[] 65535");
  EXPECT_EQ(
      Printed("", INT64_MIN, UINT64_MAX, true),
      "s64[] -9223372036854775808 u64[] 18446744073709551615 bool[] true");
  EXPECT_EQ(
      Printed("", csrblocksparse::fp16(1.5F), csrblocksparse::bfloat16(-2.0F)),
      "f16[] 1.5 bf16[] -2");
}

TEST(DebugPrintTest, APlaceholder) {
  EXPECT_EQ(Printed("x[0] == {}", 42), "x[0] == 42");
  EXPECT_EQ(Printed("x[0] == {}", 42U), "x[0] == 42");
  EXPECT_EQ(Printed("x[0] == {}", -42), "x[0] == -42");
  EXPECT_EQ(Printed("x[0] == {}", 42.0F), "x[0] == 42.0");
  EXPECT_EQ(Printed("{}", UINT32_MAX), "4294967295");
}

TEST(DebugPrintTest, SeveralPlaceholders) {
  EXPECT_EQ(Printed("x[0] == {} and x[1] == {}", 1, 2),
            "x[0] == 1 and x[1] == 2");
  EXPECT_EQ(Printed("x[0] == {} and x[1] == {} and trailing text", 1, 2),
            "x[0] == 1 and x[1] == 2 and trailing text");
  EXPECT_EQ(Printed("{}{} {}", 1, 2), "12 {}");
}

TEST(DebugPrintTest, FloatsHaveTheFewestDigitsThatReadBack) {
  EXPECT_EQ(Printed("{} {} {} {}", 0.1F, 1.0F / 3, 1e30F, -0.0F),
            "0.1 0.33333334 1e+30 -0.0");
  EXPECT_EQ(Printed("{} {} {}", NAN, -INFINITY, -2.2250738585072014e-308),
            "nan -inf -2.2250738585072014e-308");
}

TEST(DebugPrintTest, TextIsCopiedAndIsNotAFormat) {
  CapturedLog log;
  std::string format = "{} {} {} {}";
  std::string name = "{}";
  DebugPrint(format, name, "literal", static_cast<const char*>(nullptr), 1);
  format = name = "gone";
  EXPECT_THAT(log.Lines(), ElementsAre("{} literal (null) 1"));
}

template <typename T>
void ExpectWholeArrays(const char* type) {
  for (const std::vector<int64_t>& shape : std::vector<std::vector<int64_t>>{
           {2, 8, 128}, {3}, {3, 4}, {2, 3, 4}, {2, 9, 129}}) {
    const std::vector<T> values = Counting<T>(std::accumulate(
        shape.begin(), shape.end(), int64_t{1}, std::multiplies<>()));
    const std::string line =
        Printed("vec: {}", TensorView(values.data(), shape));
    EXPECT_THAT(line,
                StartsWith(absl::StrCat("vec: ", type, "[",
                                        absl::StrJoin(shape, ","), "] {")));
    EXPECT_EQ(NumbersIn(line), Counting<int>(values.size()));
  }
}

TEST(DebugPrintTest, WholeArrays) {
  ExpectWholeArrays<int32_t>("s32");
  ExpectWholeArrays<uint32_t>("u32");
  ExpectWholeArrays<float>("f32");
}

TEST(DebugPrintTest, StridedEmptyAndPlainArrays) {
  const float values[] = {0, 1, 2.5, 3, 4, 5};
  EXPECT_EQ(Printed("{}!", TensorView(values, {3, 2}, {1, 3})),
            "f32[3,2] {{0, 3}, {1, 4}, {2.5, 5}}!");
  EXPECT_EQ(Printed("{}", TensorView(values + 1, {})), "f32[] 1");
  EXPECT_EQ(Printed("{}", TensorView(values, {INT64_MAX, 0})),
            "f32[9223372036854775807,0] {}");
  EXPECT_EQ(Printed("", values, std::vector<int>()),
            "f32[6] {0, 1, 2.5, 3, 4, 5} s32[0] {}");
}

TEST(DebugPrintTest, IsOffUnlessALogIsRunning) {
  DebugPrint("before");
  EXPECT_EQ(Printed("during"), "during");
  DebugPrint("after");
  EXPECT_THAT(CapturedLog().Lines(), IsEmpty());
}

TEST(DebugPrintTest, GoesToStandardErrorLaterAndWhole) {
  const std::vector<int> values = Counting<int>(10'000);
  testing::internal::CaptureStderr();
  {
    const DebugLog log = DebugLog::Start().value();
    DebugPrint("It works!");
    DebugPrint("vec: {}", values);
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    testing::internal::CaptureStderr();
  }
  std::istringstream lines(testing::internal::GetCapturedStderr());
  constexpr absl::string_view kPrefix = "thread 0: ";
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    const size_t prefix = line.find(kPrefix.data());
    if (prefix != std::string::npos)
      text += line.substr(prefix + kPrefix.size());
  }
  EXPECT_THAT(text, StartsWith("It works!vec: s32[10000] {0, 1"));
  EXPECT_EQ(NumbersIn(text), values);
}

TEST(DebugPrintTest, GoesToTheCallbackIfThereIsOne) {
  std::vector<std::string> lines;
  smm_set_log_callback(
      [](smm_log_level level, const char* text, void* context) {
        static_cast<std::vector<std::string>*>(context)->push_back(
            absl::StrCat(level, " ", text));
      },
      &lines);
  {
    DebugOptions options;
    options.bytes_per_thread = 256;
    const DebugLog log = DebugLog::Start(options).value();
    DebugPrint("{}%s", 1);
    DebugPrint("{}", Counting<int>(10'000));
  }
  smm_set_log_callback(nullptr, nullptr);
  EXPECT_THAT(lines, testing::ElementsAre("0 thread 0: 1%s",
                                          StartsWith("1 Dropped 1")));
}

TEST(DebugPrintTest, WorksInAMapFunction) {
  const WorkerPool pool =
      WorkerPool::Start(std::vector<WorkerPlacement>(3)).value();
  const ShardedArray rows =
      ShardedArray::Identity(pool, {3, 0}, DType::kInt32).value();
  CapturedLog log;
  EXPECT_THAT(rows.Map(DType::kInt32, {},
                       [](const TensorView& in, const TensorView& /*out*/) {
                         DebugPrint("It works! {}", in);
                       }),
              IsOk());
  EXPECT_THAT(log.Lines(), UnorderedElementsAre("It works! s32[2] {1, 0}",
                                                "It works! s32[2] {0, 1}"));
}

TEST(DebugPrintTest, ThreadsLinesComeInTheOrderOfTime) {
  std::vector<std::string> seen;
  DebugOptions options;
  options.sink = [&](const DebugLine& line) {
    seen.push_back(absl::StrCat(line.thread, line.text));
  };
  DebugLog log = DebugLog::Start(options).value();
  LaunchOnThreadsWithBarrier(2, [](SpinBarrier* barrier, int tid) {
    for (int turn = 0; turn < 4; ++turn) {
      if (turn % 2 == tid) DebugPrint(" turn {}", turn);
      std::this_thread::sleep_for(std::chrono::microseconds(2));
      barrier->barrier();
    }
  });
  EXPECT_EQ(log.Flush(), 0);
  EXPECT_THAT(seen,
              ElementsAre("0 turn 0", "1 turn 1", "0 turn 2", "1 turn 3"));
}

TEST(DebugPrintTest, ALineHasTheTimeOfItsCallAndNotOfItsFlush) {
  const auto now_then_pause = [] {
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    return now;
  };
  std::chrono::nanoseconds time{};
  DebugOptions options;
  options.sink = [&](const DebugLine& line) { time = line.time; };
  DebugLog log = DebugLog::Start(options).value();
  now_then_pause();
  const auto before = now_then_pause();
  DebugPrint("now");
  now_then_pause();
  const auto after = now_then_pause();
  log.Flush();
  EXPECT_GT(time, before);
  EXPECT_LT(time, after);
}

TEST(DebugPrintTest, EveryLineArrivesWholeOrIsCountedWhileRingsAreFlushed) {
  constexpr int kThreads = 3;
  constexpr int kLines = 3000;
  CapturedLog log(Rings(kThreads, 1000));
  std::atomic<int> printing{kThreads};
  std::vector<int> last(kThreads, -1);
  int arrived = 0;
  LaunchOnThreadsWithBarrier(kThreads + 1, [&](SpinBarrier*, int tid) {
    for (int i = 0; tid < kThreads && i < kLines; ++i) {
      DebugPrint("{}", std::vector<int>(1 + i % 50, tid * kLines + i));
      if (i % 8 == 0) std::this_thread::yield();
    }
    if (tid < kThreads) return void(--printing);
    for (bool more = true; more; std::this_thread::yield()) {
      more = printing > 0;
      for (const std::string& line : log.Lines()) {
        if (line.rfind("Dropped", 0) == 0) continue;
        const std::vector<int> numbers = NumbersIn(line);
        const int i = numbers.at(0) % kLines;
        EXPECT_EQ(numbers, std::vector<int>(1 + i % 50, numbers[0]));
        EXPECT_GT(i, std::exchange(last.at(numbers[0] / kLines), i));
        ++arrived;
      }
    }
  });
  EXPECT_GT(arrived, 0);
  EXPECT_EQ(arrived + log.dropped(), kThreads * kLines);
}

TEST(DebugPrintTest, AFullRingDropsTheNewestAndSaysSo) {
  CapturedLog log(Rings(1, 256));
  // Each takes over half the ring, and they start all round it.
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 4; ++i) DebugPrint("{}", std::vector<int>(32, i));
    EXPECT_THAT(
        log.Lines(),
        ElementsAre(StartsWith("s32[32] {0, 0"),
                    StartsWith("Dropped 3 debug record(s): the ring of thread "
                               "0 was full")));
  }
  const float value = 0;
  DebugPrint("{}", TensorView(&value, {int64_t{1} << 62}, {0}));
  EXPECT_THAT(log.Lines(), ElementsAre(StartsWith("Dropped 1 ")));
  EXPECT_EQ(log.dropped(), 61);
}

TEST(DebugPrintTest, AThreadWithoutARingIsCountedAndGetsOneThatIsLeft) {
  CapturedLog log(Rings(1, 256));
  std::thread([] { DebugPrint("first"); }).join();
  DebugPrint("second");
  EXPECT_THAT(log.Lines(),
              ElementsAre("first", HasSubstr("1 debug record(s): no ring")));
  DebugPrint("third");
  EXPECT_THAT(log.Lines(), ElementsAre("third"));
}

TEST(DebugPrintTest, LogsMayStartAndEndWhileThreadsPrint) {
  std::atomic<bool> done{false};
  LaunchOnThreadsWithBarrier(3, [&](SpinBarrier*, int tid) {
    while (tid > 0 && !done) {
      DebugPrint("{} {}", 1, 2);
      std::this_thread::yield();
    }
    for (int i = 0; tid == 0 && i < 200; ++i) {
      CapturedLog log(Rings(1 + i % 2, 256));
      std::this_thread::yield();
      EXPECT_THAT(log.Lines(),
                  testing::Each(testing::AnyOf("1 2", StartsWith("Dropped"))));
    }
    done = true;
  });
}

TEST(DebugPrintTest, AWaitIsASpan) {
  std::vector<DebugSpan> spans;
  DebugOptions options;
  options.span_sink = [&](const DebugSpan& span) { spans.push_back(span); };
  DebugLog log = DebugLog::Start(options).value();
  SpinBarrier barrier(2);
  std::chrono::nanoseconds asleep{};
  {
    const csrblocksparse::test::BackgroundCall early(
        [&] { barrier.barrier(); });
    EXPECT_TRUE(early.Sleeps());
    asleep = std::chrono::steady_clock::now().time_since_epoch();
    barrier.barrier();
  }
  log.Flush();
  ASSERT_EQ(spans.size(), 1);
  EXPECT_TRUE(spans[0].waiting);
  EXPECT_LE(spans[0].start, asleep);
  EXPECT_GE(spans[0].end, asleep);
}

TEST(DebugPrintTest, RefusesASecondLogAndBadSizes) {
  for (const DebugOptions& bad : {Rings(0, 1), Rings(1025, 1), Rings(1, 0),
                                  Rings(2, 1 << 30), Rings(2, SIZE_MAX)})
    EXPECT_THAT(DebugLog::Start(bad), FailsWith("1 to 1024 rings"));
  CapturedLog first;
  EXPECT_THAT(DebugLog::Start(), FailsWith("another debug log"));
  DebugPrint("still on");
  EXPECT_THAT(first.Lines(), ElementsAre("still on"));
}

}  // namespace
}  // namespace sparse_matmul::internal
