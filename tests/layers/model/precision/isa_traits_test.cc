// What estimates assume of an ISA, against its kernel table.

#include "layers/model/precision/isa_traits.h"

#include <string>

#include "gtest/gtest.h"
#include "layers/tiling.h"
#include "numerics/kernels/kernel_table.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

TEST(IsaTraitsTest, AgreeWithTheKernels) {
  int compared = 0;
  csrblocksparse::test::ForEachIsa([&] {
    const KernelTable& kernels = ActiveKernelsOrDie();
    for (const IsaKind isa : kIsaKinds) {
      const IsaTraits traits = TraitsOf(isa);
      if (std::string(traits.name) != kernels.name) continue;
      ++compared;
      EXPECT_EQ(traits.panel_costs, kernels.panel_costs);
      EXPECT_EQ(traits.float_windows,
                TilingHintsFor(kernels, ElementType::kFloat32).windows);
      EXPECT_EQ(traits.batches_int8x16, kernels.splits_int8x16_inputs());
    }
  });
  if (compared == 0) GTEST_SKIP() << "No ISA of this CPU has estimates";
}

}  // namespace
}  // namespace sparse_matmul::internal
