// Finds the trained models that are kept outside the repository.

#ifndef TESTS_SUPPORT_SHARED_DATA_H_
#define TESTS_SUPPORT_SHARED_DATA_H_

#include <filesystem>
#include <string>
#include <vector>

#include "gtest/gtest.h"

namespace sparse_matmul::internal {

// The path of `relative` within the shared data folder.
std::filesystem::path SharedData(const std::string& relative = "");

// The file prefix of every Lyra layer there, with its folder, in sorted order.
std::vector<std::string> SharedLyraPrefixes();

}  // namespace sparse_matmul::internal

#define SKIP_WITHOUT_SHARED_DATA()                                       \
  if (!std::filesystem::exists(::sparse_matmul::internal::SharedData())) \
  GTEST_SKIP() << "No trained models at "                                \
               << ::sparse_matmul::internal::SharedData()

#endif  // TESTS_SUPPORT_SHARED_DATA_H_
