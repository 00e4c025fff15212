#include "numerics/kernels/kernel_table.h"

#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "sparse_matmul/isa.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

using AnyKernel = void (*)();

// From `unary` up to the small cells, a table has nothing but kernels.
// Reading them as an array takes in those that are added later.
auto OtherKernels(const KernelTable& table) {
  constexpr size_t kOffset = offsetof(KernelTable, unary);
  constexpr size_t kEnd = offsetof(KernelTable, small_cells);
  std::array<AnyKernel, (kEnd - kOffset) / sizeof(AnyKernel)> kernels;
  std::memcpy(kernels.data(), reinterpret_cast<const char*>(&table) + kOffset,
              sizeof(kernels));
  return kernels;
}

std::set<ProductKernel> ScalarProducts() {
  std::set<ProductKernel> products;
  for (const ProductTable& by_format : ScalarKernels().products) {
    for (const ProductKernels& kernels : by_format) {
      products.insert(kernels.by_batch.begin(), kernels.by_batch.end());
      products.insert(kernels.large);
    }
  }
  return products;
}

void ExpectProducts(const ProductKernels& kernels, bool vector) {
  const std::set<ProductKernel> scalar = ScalarProducts();
  const auto expect = [&](ProductKernel kernel) {
    EXPECT_NE(kernel, nullptr);
    EXPECT_EQ(scalar.count(kernel), vector ? 0U : 1U);
  };
  expect(kernels.large);
  for (int i = 0; i < kernels.max_batch; ++i) expect(kernels.by_batch.at(i));
  EXPECT_GE(kernels.max_batch, vector ? 1 : 0);
}

TEST(KernelTableTest, EachIsaHasItsOwnProductsForEveryTypeAndFormat) {
  csrblocksparse::test::ForEachIsa([] {
    const KernelTable& table = ActiveKernelsOrDie();
    for (size_t type = 0; type < table.products.size(); ++type) {
      for (int format = 0; format < kTileFormats; ++format) {
        SCOPED_TRACE(testing::Message()
                     << "type " << type << ", format " << format);
        const auto weights = static_cast<ElementType>(type);
        const bool is_optional =
            (weights == ElementType::kInt8x16 ||
             weights == ElementType::kFloat16 ||
             format == static_cast<int>(TileFormat::k64x4) ||
             format == static_cast<int>(TileFormat::kWideWindow) ||
             (format == static_cast<int>(TileFormat::kWindow) &&
              (!IsInteger(weights) || &table == &ScalarKernels()))) &&
            table.products[type][format].large == nullptr;
        if (HasFormat(weights, static_cast<TileFormat>(format)) &&
            !is_optional) {
          ExpectProducts(table.products[type][format],
                         &table != &ScalarKernels());
        }
      }
    }
  });
}

TEST(KernelTableTest, EachIsaHasItsOwnOtherKernels) {
  const auto scalar = OtherKernels(ScalarKernels());
  csrblocksparse::test::ForEachIsa([&] {
    const KernelTable& table = ActiveKernelsOrDie();
    const auto kernels = OtherKernels(table);
    for (size_t i = 0; i < kernels.size(); ++i) {
      SCOPED_TRACE(testing::Message() << "entry " << i << " from `unary`");
      EXPECT_NE(kernels[i], nullptr);
      EXPECT_EQ(kernels[i] == scalar[i], &table == &ScalarKernels());
    }
  });
}

TEST(KernelTableTest, AKnownCpuGetsTheIsasThatItHas) {
  const char* expected = std::getenv("SPARSE_MATMUL_EXPECTED_ISAS");
  if (expected == nullptr) {
    GTEST_SKIP() << "The presets that emulate a CPU say what it has";
  }
  std::vector<std::string> isas = UsableIsas();
  // Avx512Test checks which of these two leads.
  if (isas[0] == "avx2" && isas[1] == "avx512") std::swap(isas[0], isas[1]);
  EXPECT_EQ(absl::StrJoin(isas, " "), expected);
}

}  // namespace
}  // namespace sparse_matmul::internal
