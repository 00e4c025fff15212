// Runs a product between guard pages and compares it with the oracle. It knows
// no C++ number types, so it compiles once. typed_layers.h supplies those.

#ifndef TESTS_SUPPORT_PRODUCT_CHECK_H_
#define TESTS_SUPPORT_PRODUCT_CHECK_H_

#include <functional>
#include <vector>

#include "gtest/gtest.h"
#include "tests/support/formats.h"
#include "tests/support/guarded_array.h"
#include "tests/support/oracle.h"

namespace csrblocksparse::test {

// How to call a layer.
struct Call {
  int columns = 1;
  int replicas = 0;  // If positive, MatVec is called in place of SpMM_bias.
  bool relu = false;
  int input_gap = 0;  // Unused elements between columns.
  int output_gap = 0;
  Placement placement = Placement::kBeforeGuard;
  bool concurrent = false;  // Otherwise the workers take turns on one thread.
  std::vector<double> inputs;  // Column-major. If empty, uniform in [-1, 1].
};

struct Operands {
  const void* input;
  int input_stride;
  void* output;
  int output_stride;
};

using Worker = std::function<void(const Operands& operands, int tid)>;

// Succeeds if the workers write the expected outputs and nothing else.
testing::AssertionResult CheckProduct(const DenseLayer& dense,
                                      const LayerFormats& formats,
                                      Format output_format, const Call& call,
                                      int workers, const Worker& worker);

}  // namespace csrblocksparse::test

#endif  // TESTS_SUPPORT_PRODUCT_CHECK_H_
