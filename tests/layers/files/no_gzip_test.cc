// Lyra's files, in a build without zlib.

#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/layers/loaders.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_folder.h"

namespace sparse_matmul::internal {
namespace {

TEST(NoGzipTest, PlainFilesLoadAndZippedOnesSayWhyNot) {
  const TempFolder folder;
  for (const std::string ending : {".raw", ".raw.gz"}) {
    folder.Write("x_weights" + ending, std::vector<float>{1, 2, 3, 4, 5, 6});
    folder.Write("x_mask" + ending, std::vector<float>(6, 1));
    folder.Write("x_bias" + ending, std::vector<float>(2));
  }
  csrblocksparse::SparseLinearLayer<float, float> layer;
  EXPECT_THAT(
      csrblocksparse::LoadSparseLayer("x_", true, &layer, folder.Path()),
      FailsWith(".raw.gz: this library was built without zlib"));
  ASSERT_TRUE(
      csrblocksparse::LoadSparseLayer("x_", false, &layer, folder.Path()).ok());
  EXPECT_EQ(layer.cols(), 3);
}

}  // namespace
}  // namespace sparse_matmul::internal
