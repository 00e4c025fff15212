#include "tests/support/product_check.h"

#include <cmath>
#include <cstddef>

#include "absl/strings/str_format.h"
#include "tests/support/generators.h"
#include "tests/support/threads.h"

namespace csrblocksparse::test {

testing::AssertionResult CheckProduct(const DenseLayer& dense,
                                      const LayerFormats& formats,
                                      Format output_format, const Call& call,
                                      int workers, const Worker& worker) {
  const size_t rows = dense.mask.rows;
  const size_t cols = dense.mask.cols;
  const size_t input_stride = cols + call.input_gap;
  const size_t output_stride = rows + call.output_gap;
  const bool replicated = call.replicas > 0;
  const size_t output_columns = replicated ? call.replicas : call.columns;

  Random random(dense.mask.rows + dense.mask.cols);
  const std::vector<double> inputs =
      call.inputs.empty()
          ? RandomValues(cols * call.columns, formats.input, random)
          : call.inputs;
  GuardedArray input(formats.input,
                     call.columns * input_stride - call.input_gap,
                     call.placement);
  for (size_t i = 0; i < inputs.size(); ++i) {
    input.Set(i / cols * input_stride + i % cols, inputs[i]);
  }
  GuardedArray output(output_format,
                      output_columns * output_stride - call.output_gap,
                      call.placement);

  const Operands operands = {input.data<void>(), static_cast<int>(input_stride),
                             output.data<void>(),
                             static_cast<int>(output_stride)};
  if (call.concurrent) {
    RunOnThreads(workers, [&](int tid) { worker(operands, tid); });
  } else {
    for (int tid = 0; tid < workers; ++tid) worker(operands, tid);
  }

  for (size_t column = 0; column < output_columns; ++column) {
    const std::vector<Expectation> expected = ExpectedOutputs(
        dense, formats, inputs.data() + (replicated ? 0 : column * cols),
        call.relu, output_format);
    for (size_t row = 0; row < rows; ++row) {
      const auto [value, tolerance] = expected[row];
      const double actual = output.Get(column * output_stride + row);
      if (!(std::abs(actual - value) <= tolerance)) {
        return testing::AssertionFailure() << absl::StrFormat(
                   "%dx%d layer, %d workers: row %d of column %d is %.12g, not "
                   "%.12g +- %.3g",
                   rows, cols, workers, row, column, actual, value, tolerance);
      }
      output.Erase(column * output_stride + row);
    }
  }
  if (!output.IsBlank()) {
    return testing::AssertionFailure() << "wrote outside the output's rows";
  }
  return testing::AssertionSuccess();
}

}  // namespace csrblocksparse::test
