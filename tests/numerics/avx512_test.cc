// The tests that run on each ISA check the results of these kernels. This file
// checks that they reach them.

#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "numerics/cpu_features.h"
#include "numerics/kernels/kernel_table.h"
#include "numerics/kernels/tiles.h"
#include "sparse_matmul/isa.h"
#include "tests/support/isas.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace sparse_matmul::internal {
namespace {

#ifdef __x86_64__
using testing::ElementsAre;

// Bit 6 of ECX in leaf 7, by Intel's manual.
bool HasVbmi2() {
  unsigned ecx = 0;
  unsigned unused = 0;
  __get_cpuid_count(7, 0, &unused, &unused, &ecx, &unused);
  return (ecx >> 6 & 1) != 0;
}

TEST(Avx512Test, IsUsableWhereTheCpuHasItAndTheDefaultWhereItPays) {
  if (!CpuHasAvx512()) {
    EXPECT_THAT(UsableIsas(), testing::Not(testing::Contains("avx512")));
    GTEST_SKIP()
        << "This CPU lacks AVX-512, so those kernels are at most emulated";
  }
  if (HasVbmi2() && CpuHasAvx512Vnni()) {
    EXPECT_THAT(UsableIsas(), ElementsAre("avx512", "avx2", "scalar"));
  } else {
    EXPECT_THAT(UsableIsas(), ElementsAre("avx2", "avx512", "scalar"));
  }
}

TEST(Avx512Test, TestsRunItsOwnProductsWithAndWithoutVnni) {
  if (csrblocksparse::test::UnlistedIsas().empty()) {
    GTEST_SKIP() << "Emulating AVX-512 needs AVX2 and a build with SIMDe 0.8";
  }
  const auto panels = [](const KernelTable& table, ElementType type) {
    return table
        .products[static_cast<int>(type)][static_cast<int>(TileFormat::k64x4)];
  };
  std::vector<bool> saturate;
  csrblocksparse::test::ForEachIsa([&] {
    const KernelTable& table = ActiveKernelsOrDie();
    if (ActiveIsa().value() != "avx512") return;
    for (const ElementType type :
         {ElementType::kFloat32, ElementType::kFixed16, ElementType::kInt8}) {
      EXPECT_NE(panels(table, type).by_batch[0],
                panels(Avx2Kernels(), type).by_batch[0]);
    }
    saturate.push_back(panels(table, ElementType::kInt8).pairs_saturate);
  });
  EXPECT_THAT(saturate, testing::UnorderedElementsAre(true, false));
}
#endif

}  // namespace
}  // namespace sparse_matmul::internal
