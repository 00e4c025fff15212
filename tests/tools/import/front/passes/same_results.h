#ifndef TESTS_TOOLS_IMPORT_FRONT_PASSES_SAME_RESULTS_H_
#define TESTS_TOOLS_IMPORT_FRONT_PASSES_SAME_RESULTS_H_

#include <cstddef>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tools/import/front/passes/drop_unused.h"

namespace sparse_matmul::internal::importer {

// The graph after `pass`, without what that leaves unread. Its results must not
// have changed.
inline Graph AfterPass(void (*pass)(Graph&), GraphBuilder builder) {
  const Graph before = std::move(builder).Finish().value();
  Graph after = before;
  pass(after);
  DropUnused(after);
  EXPECT_TRUE(Validate(after).ok());
  const std::vector<float> inputs =
      RandomFloats(size_t{3} * TotalSize(before, before.inputs), 0);
  EXPECT_THAT(RunExactly(after, inputs),
              testing::Pointwise(testing::DoubleNear(1e-5),
                                 RunExactly(before, inputs)));
  return after;
}

}  // namespace sparse_matmul::internal::importer

#endif  // TESTS_TOOLS_IMPORT_FRONT_PASSES_SAME_RESULTS_H_
