#include "platform/platform.h"

#include <filesystem>
#include <optional>
#include <string>

#include "gtest/gtest.h"
#include "tests/support/temp_folder.h"

namespace sparse_matmul::internal {
namespace {

std::optional<int> QuotaOfVersion2(const std::string& cpu_max) {
  const TempFolder folder;
  folder.Write("cpu.max", cpu_max);
  return CpuQuota(folder.Path().c_str());
}

std::optional<int> QuotaOfVersion1(const std::string& quota) {
  const TempFolder folder;
  std::filesystem::create_directory(folder.Path("cpu"));
  folder.Write("cpu/cpu.cfs_quota_us", quota);
  folder.Write("cpu/cpu.cfs_period_us", std::string("50000\n"));
  return CpuQuota(folder.Path().c_str());
}

TEST(CpuQuotaTest, CountsWholeCpusAndAtLeastOne) {
  EXPECT_EQ(QuotaOfVersion2("400000 100000\n"), 4);
  EXPECT_EQ(QuotaOfVersion2("290000 100000\n"), 2);
  EXPECT_EQ(QuotaOfVersion2("10000 100000\n"), 1);
  EXPECT_EQ(QuotaOfVersion1("150000\n"), 3);
}

TEST(CpuQuotaTest, IsAbsentWithoutALimit) {
  EXPECT_EQ(QuotaOfVersion2("max 100000\n"), std::nullopt);
  EXPECT_EQ(QuotaOfVersion2("100000 0\n"), std::nullopt);
  EXPECT_EQ(QuotaOfVersion1("-1\n"), std::nullopt);
  EXPECT_EQ(CpuQuota(TempFolder().Path().c_str()), std::nullopt);
}

}  // namespace
}  // namespace sparse_matmul::internal
