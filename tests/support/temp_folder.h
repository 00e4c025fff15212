// A folder for one test's files.

#ifndef TESTS_SUPPORT_TEMP_FOLDER_H_
#define TESTS_SUPPORT_TEMP_FOLDER_H_

#include <filesystem>
#include <fstream>
#include <random>
#include <string>

#include "gtest/gtest.h"
#include "numerics/platform/files.h"

namespace sparse_matmul::internal {

// Made empty, and removed with its contents.
class TempFolder {
 public:
  TempFolder() {
    do {
      path_ = testing::TempDir() + "sparse_matmul_" +
              std::to_string(std::random_device()());
    } while (!std::filesystem::create_directory(NativePath(path_)));
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { std::filesystem::remove_all(NativePath(path_)); }

  std::string Path(const std::string& name = "") const {
    return path_ + "/" + name;
  }

  // Writes the bytes of a string or vector, and returns the file's path.
  template <typename Container>
  std::string Write(const std::string& name, const Container& data) const {
    std::ofstream(NativePath(Path(name)), std::ios::binary)
        .write(reinterpret_cast<const char*>(data.data()),
               static_cast<std::streamsize>(data.size() * sizeof(data[0])));
    return Path(name);
  }

 private:
  std::string path_;
};

}  // namespace sparse_matmul::internal

#endif  // TESTS_SUPPORT_TEMP_FOLDER_H_
