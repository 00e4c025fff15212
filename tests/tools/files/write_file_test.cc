#include "tools/files/write_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/files/read_file.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_folder.h"

namespace sparse_matmul::internal {
namespace {

namespace fs = std::filesystem;
using ::testing::UnorderedElementsAre;

class WriteFileTest : public testing::Test {
 protected:
  std::vector<uint8_t> Contents(const std::string& name) const {
    return ReadFile(folder_.Path(name), 100).value();
  }

  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder_.Path())) {
      names.push_back(entry.path().filename());
    }
    return names;
  }

  const std::vector<uint8_t> old_ = {9, 9, 9, 9, 9};
  const std::vector<uint8_t> new_ = {1, 2, 3};
  TempFolder folder_;
};

TEST_F(WriteFileTest, ReplacesAFileWithoutWritingIntoIt) {
  const std::string path = folder_.Write("a", old_);
  fs::create_hard_link(path, folder_.Path("before"));
  ASSERT_THAT(WriteFile(path, new_), IsOk());
  EXPECT_EQ(Contents("a"), new_);
  EXPECT_EQ(Contents("before"), old_);
  EXPECT_THAT(Names(), UnorderedElementsAre("a", "before"));
}

TEST_F(WriteFileTest, AKillHalfWayThroughLeavesTheOldFile) {
  const std::string path = folder_.Write("a", old_);
  const auto write_until_killed = [&] {
    constexpr rlimit kTwoBytes = {2, 2};
    setrlimit(RLIMIT_FSIZE, &kTwoBytes);
    std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
    WriteFile(path, new_).IgnoreError();
  };
  EXPECT_EXIT(write_until_killed(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(Contents("a"), old_);
}

TEST_F(WriteFileTest, TheUmaskAppliesOnlyToNewFiles) {
  fs::permissions(folder_.Write("old", old_), fs::perms{0664});
  const mode_t saved = umask(027);
  EXPECT_THAT(WriteFile(folder_.Path("old"), new_), IsOk());
  EXPECT_THAT(WriteFile(folder_.Path("new"), new_), IsOk());
  umask(saved);
  EXPECT_EQ(fs::status(folder_.Path("old")).permissions(), fs::perms{0664});
  EXPECT_EQ(fs::status(folder_.Path("new")).permissions(), fs::perms{0640});
}

TEST_F(WriteFileTest, RefusesAReadOnlyFile) {
  if (geteuid() == 0) GTEST_SKIP() << "No file is read-only to root";
  fs::permissions(folder_.Write("a", old_), fs::perms::owner_read);
  EXPECT_THAT(WriteFile(folder_.Path("a"), new_), FailsWith("Permission"));
  EXPECT_EQ(Contents("a"), old_);
}

TEST_F(WriteFileTest, FollowsLinksWhetherOrNotTheTargetExists) {
  fs::create_symlink("middle", folder_.Path("link"));
  fs::create_symlink(folder_.Path("target"), folder_.Path("middle"));
  for (const auto& bytes : {old_, new_}) {
    ASSERT_THAT(WriteFile(folder_.Path("link"), bytes), IsOk());
    EXPECT_TRUE(fs::is_symlink(folder_.Path("link")));
    EXPECT_EQ(Contents("target"), bytes);
  }
}

TEST_F(WriteFileTest, WritesIntoAPipe) {
  const std::string path = folder_.Path("pipe");
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  const int reader = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  ASSERT_GE(reader, 0);
  EXPECT_THAT(WriteFile(path, new_), IsOk());
  std::vector<uint8_t> received(new_.size());
  EXPECT_EQ(read(reader, received.data(), received.size()), 3);
  close(reader);
  EXPECT_EQ(received, new_);
  EXPECT_TRUE(fs::is_fifo(path));
}

TEST_F(WriteFileTest, TakesTheLongestName) {
  EXPECT_THAT(WriteFile(folder_.Path(std::string(255, 'a')), new_), IsOk());
}

TEST_F(WriteFileTest, NamesWhatItCannotWriteAndLeavesNothing) {
  fs::create_directory(folder_.Path("folder"));
  fs::create_symlink("loop", folder_.Path("loop"));
  for (const char* name : {"folder", "loop", "missing/a"}) {
    EXPECT_THAT(WriteFile(folder_.Path(name), new_),
                FailsWith(folder_.Path(name) + ": cannot write"));
  }
  EXPECT_THAT(Names(), UnorderedElementsAre("folder", "loop"));
}

TEST_F(WriteFileTest, RecognisesAnInputUnderAnotherName) {
  const std::string input = folder_.Write("a", old_);
  fs::create_symlink("a", folder_.Path("link"));
  EXPECT_THAT(CheckNotAnInput(folder_.Path("link"), {input}),
              FailsWith("would overwrite"));
  EXPECT_THAT(CheckNotAnInput(folder_.Path("b"), {input}), IsOk());
}

}  // namespace

}  // namespace sparse_matmul::internal
