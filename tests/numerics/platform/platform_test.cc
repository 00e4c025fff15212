#include "numerics/platform/platform.h"

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "gtest/gtest.h"
#include "tests/support/temp_folder.h"

namespace sparse_matmul::internal {
namespace {

using Files = std::map<std::string, std::string>;

// The quota of a process whose file system holds `files`.
std::optional<int> QuotaAmong(const Files& files) {
  const TempFolder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories(
        std::filesystem::path(root.Path(name)).parent_path());
    root.Write(name, text);
  }
  return CpuQuota(root.Path().c_str());
}

std::optional<int> QuotaOfVersion2(const std::string& cpu_max) {
  return QuotaAmong({{"sys/fs/cgroup/cpu.max", cpu_max}});
}

std::optional<int> QuotaOfVersion1(const std::string& quota) {
  return QuotaAmong({{"sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota},
                     {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n"}});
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
  EXPECT_EQ(QuotaAmong({}), std::nullopt);
}

TEST(CpuQuotaTest, IsTheTightestOfAGroupAndItsAncestors) {
  for (const char* tightest : {"", "a/", "a/b:c/", "a/b:c/d/"}) {
    Files files = {
        {"proc/self/cgroup", "0::/a/b:c/d\n"},
        {"proc/self/mountinfo",
         "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
         "30 20 0:26 / /my\\040groups rw shared:4 - cgroup2 cgroup2 rw\n"},
        {"my groups/a/cpu.max", "800000 100000\n"},
        {"my groups/a/b:c/cpu.max", "max 100000\n"},
        {"my groups/a/b:c/d/cpu.max", "500000 100000\n"},
        {"my groups/a/b:c/d/child/cpu.max", "100000 100000\n"},
        {"my groups/a/sibling/cpu.max", "100000 100000\n"}};
    files["my groups/" + std::string(tightest) + "cpu.max"] = "60000 20000\n";
    EXPECT_EQ(QuotaAmong(files), 3) << tightest;
  }
}

TEST(CpuQuotaTest, FollowsTheCpuControllerOfVersion1IntoAPartialMount) {
  const auto quota_in = [](const std::string& group) {
    return QuotaAmong(
        {{"proc/self/cgroup",
          "5:cpuset:/pod/other\n4:cpu,cpuacct:" + group + "\n0::/\n"},
         {"proc/self/mountinfo",
          "31 30 0:27 / /cg/unified rw - cgroup2 cgroup2 rw\n"
          "32 30 0:28 /pod /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
          "33 30 0:29 /pod /cg/time rw - cgroup cgroup rw,cpu,cpuacct\n"},
         {"cg/time/cpu.cfs_quota_us", "600000\n"},
         {"cg/time/cpu.cfs_period_us", "100000\n"},
         {"cg/time/app/cpu.cfs_quota_us", "200000\n"},
         {"cg/time/app/cpu.cfs_period_us", "100000\n"},
         {"cg/time/app/job/cpu.cfs_quota_us", "-1\n"},
         {"cg/time/app/job/cpu.cfs_period_us", "100000\n"},
         {"cg/time/other/cpu.cfs_quota_us", "100000\n"},
         {"cg/time/other/cpu.cfs_period_us", "100000\n"}});
  };
  EXPECT_EQ(quota_in("/pod"), 6);
  EXPECT_EQ(quota_in("/pod/app"), 2);
  EXPECT_EQ(quota_in("/pod/app/job"), 2);
  EXPECT_EQ(quota_in("/podium/app"), std::nullopt);
  EXPECT_EQ(quota_in("/../pod/app"), std::nullopt);
}

}  // namespace
}  // namespace sparse_matmul::internal
