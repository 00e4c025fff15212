#include "sparse_matmul/glog_sink.h"

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/c_api.h"
#include "sparse_matmul/threading/debug_print.h"

namespace sparse_matmul {
namespace {

TEST(GlogSinkTest, GetsErrorsAndAllOfALongLine) {
  LogToGlog();
  testing::internal::CaptureStderr();
  smm_model* model = nullptr;
  EXPECT_EQ(smm_model_load("absent.smm", &model, nullptr, 0), SMM_LOAD_FAILED);
  EXPECT_EQ(smm_model_load(nullptr, &model, nullptr, 0), SMM_INVALID_ARGUMENT);
  {
    const DebugLog log = DebugLog::Start().value();
    DebugPrint("{} end", std::vector<int>(20'000, 7));
  }
  const std::string text = testing::internal::GetCapturedStderr();
  smm_set_log_callback(nullptr, nullptr);
  EXPECT_THAT(text, testing::ContainsRegex("E[0-9]+ .*] absent.smm: No such"));
  EXPECT_THAT(text, testing::HasSubstr("a required pointer is null"));
  EXPECT_THAT(text, testing::ContainsRegex("I[0-9]+ .*] thread 0: s32"));
  EXPECT_THAT(text, testing::EndsWith("7, 7} end\n"));
}

}  // namespace
}  // namespace sparse_matmul
