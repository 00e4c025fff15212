// A folder for one test's files.

#ifndef TESTS_SUPPORT_TEMP_FOLDER_H_
#define TESTS_SUPPORT_TEMP_FOLDER_H_

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "gtest/gtest.h"

namespace sparse_matmul::internal {

// Made empty, and removed with its contents.
class TempFolder {
 public:
  TempFolder() { EXPECT_NE(mkdtemp(path_.data()), nullptr); }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { std::filesystem::remove_all(path_); }

  std::string Path(const std::string& name = "") const {
    return path_ + "/" + name;
  }

  // Writes the bytes of a string or vector, and returns the file's path.
  template <typename Container>
  std::string Write(const std::string& name, const Container& data) const {
    std::ofstream(Path(name), std::ios::binary)
        .write(reinterpret_cast<const char*>(data.data()),
               static_cast<std::streamsize>(data.size() * sizeof(data[0])));
    return Path(name);
  }

 private:
  std::string path_ = testing::TempDir() + "sparse_matmul_XXXXXX";
};

}  // namespace sparse_matmul::internal

#endif  // TESTS_SUPPORT_TEMP_FOLDER_H_
