// What estimates assume of an ISA, against its kernel table.

#include "layers/model/precision/isa_traits.h"

#include <string>
#include <tuple>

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
      for (int i = 0; i < kWeightTypeCount; ++i) {
        const auto type = static_cast<ElementType>(i);
        const auto fields = [&](const TilingHints& h) {
          // The estimates suppose VBMI, which the oldest CPUs lack.
          const bool wide_windows =
              h.wide_windows && type != ElementType::kInt8;
          return std::tuple(h.windows, h.panel_cost, wide_windows,
                            h.wide_panels);
        };
        EXPECT_EQ(fields(TilingHintsFor(traits, type)),
                  fields(TilingHintsFor(kernels, type)))
            << NameOf(type);
      }
      EXPECT_EQ(traits.batches_int8x16, kernels.splits_int8x16_inputs());
    }
  });
  if (compared == 0) GTEST_SKIP() << "No ISA of this CPU has estimates";
}

}  // namespace
}  // namespace sparse_matmul::internal
