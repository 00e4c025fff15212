#include "layers/model/graph.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <limits>
#include <set>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "layers/errors.h"
#include "layers/files/little_endian.h"
#include "layers/limits.h"
#include "layers/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// Requires `numbers` to be `count` finite floats.
absl::Status CheckFloats(const char* what, absl::Span<const float> numbers,
                         size_t count) {
  if (numbers.size() != count) {
    return Invalid(what, " has ", numbers.size(), " values instead of ", count);
  }
  for (size_t i = 0; i < count; ++i) {
    if (!std::isfinite(numbers[i])) {
      return Invalid(what, " is ", NonFiniteName(numbers[i]), " at index ", i);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckShape(const BlockCsr& matrix) {
  if (std::min(matrix.rows, matrix.cols) < 1 ||
      std::max(matrix.rows, matrix.cols) > kMaxDimension) {
    return Invalid("the matrix is ", matrix.rows, "x", matrix.cols,
                   ", but each side must be from 1 to ", kMaxDimension);
  }
  if (std::find(std::begin(kBlockShapes), std::end(kBlockShapes),
                matrix.block) == std::end(kBlockShapes)) {
    return Invalid("blocks of ", matrix.block.height, "x", matrix.block.width,
                   " are not supported");
  }
  if (matrix.type == ElementType::kFixed32) {
    return Invalid("weights cannot be fixed32");
  }
  return absl::OkStatus();
}

absl::Status CheckIndices(const BlockCsr& matrix) {
  const std::vector<int32_t>& starts = matrix.row_starts;
  const size_t blocks = matrix.block_cols.size();
  if (starts.size() != static_cast<size_t>(matrix.block_rows()) + 1 ||
      starts.front() != 0 || !std::is_sorted(starts.begin(), starts.end()) ||
      static_cast<size_t>(starts.back()) != blocks) {
    return Invalid("the row starts do not divide ", blocks, " blocks among ",
                   matrix.block_rows(), " block rows");
  }
  const int end = DivideRoundingUp(matrix.cols, matrix.block.width);
  for (int r = 0; r < matrix.block_rows(); ++r) {
    int32_t previous = -1;
    for (int32_t b = starts[r]; b < starts[r + 1]; ++b) {
      if (matrix.block_cols[b] <= previous || matrix.block_cols[b] >= end) {
        return Invalid("the columns of block row ", r,
                       " are out of order or out of range");
      }
      previous = matrix.block_cols[b];
    }
  }
  const size_t bytes = blocks * matrix.block.area() * SizeOf(matrix.type);
  if (matrix.values.size() != bytes) {
    return Invalid("the weights take ", matrix.values.size(),
                   " bytes instead of ", bytes);
  }
  return absl::OkStatus();
}

// Requires finite weights, and zeros past the edges of the matrix.
absl::Status CheckWeights(const BlockCsr& matrix) {
  const auto [height, width] = matrix.block;
  std::vector<float> block(matrix.block.area());
  const size_t block_bytes = block.size() * SizeOf(matrix.type);
  for (int r = 0; r < matrix.block_rows(); ++r) {
    for (int32_t b = matrix.row_starts[r]; b < matrix.row_starts[r + 1]; ++b) {
      ToFloats({matrix.type}, &matrix.values[b * block_bytes], block.size(),
               block.data());
      for (int i = 0; i < matrix.block.area(); ++i) {
        const int row = r * height + i / width;
        const int col = matrix.block_cols[b] * width + i % width;
        if (!std::isfinite(block[i])) {
          return Invalid("the weight at row ", row, ", column ", col, " is ",
                         NonFiniteName(block[i]));
        }
        if (block[i] != 0 && (row >= matrix.rows || col >= matrix.cols)) {
          return Invalid("a weight lies outside the matrix, at row ", row,
                         ", column ", col);
        }
      }
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFixedPoint(const Matrix& matrix) {
  const BlockCsr& weights = matrix.weights;
  SM_RETURN_IF_ERROR(
      CheckFloats("the list of row scales", matrix.row_scales, weights.rows));
  if (matrix.input_limit < 1 || matrix.input_limit > kMaxFixed16) {
    return Invalid("the input limit is ", matrix.input_limit,
                   ", but must be from 1 to ", kMaxFixed16);
  }
  for (int row = 0; row < weights.rows; ++row) {
    int64_t norm = 0;
    int peak = 0;
    ForEachInRow(weights, row, [&](int /*col*/, const uint8_t* element) {
      const int magnitude = std::abs(LoadLittleEndian<int16_t>(element));
      norm += magnitude;
      peak = std::max(peak, magnitude);
    });
    if (peak > kMaxFixed16) return Invalid("row ", row, " holds -32768");
    if (norm * matrix.input_limit > std::numeric_limits<int32_t>::max()) {
      return Invalid("the sum of row ", row, " could overflow");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckMatrix(const Matrix& matrix) {
  SM_RETURN_IF_ERROR(CheckShape(matrix.weights));
  SM_RETURN_IF_ERROR(CheckIndices(matrix.weights));
  SM_RETURN_IF_ERROR(CheckWeights(matrix.weights));
  if (matrix.weights.type == ElementType::kFixed16) {
    return CheckFixedPoint(matrix);
  }
  if (!matrix.row_scales.empty() || matrix.input_limit != 0) {
    return Invalid("only fixed16 weights have scales and an input limit");
  }
  return absl::OkStatus();
}

// Each operation has an overload, which takes the sizes of the node's values.
absl::Status CheckOperation(const Linear& linear,
                            const std::vector<int>& inputs,
                            const std::vector<int>& outputs) {
  SM_RETURN_IF_ERROR(CheckMatrix(linear.matrix));
  const BlockCsr& weights = linear.matrix.weights;
  if (inputs != std::vector{weights.cols} ||
      outputs != std::vector{weights.rows}) {
    return Invalid("its matrix needs one input of ", weights.cols,
                   " values and one output of ", weights.rows);
  }
  return CheckFloats("the bias", linear.bias, weights.rows);
}

// Follows values from their sources to their uses, in the order of a step.
class DataFlow {
 public:
  explicit DataFlow(absl::Span<const int> sizes)
      : sizes_(sizes), has_source_(sizes.size()) {}

  // These two return the size of `value`.
  absl::StatusOr<int> Write(int value) {
    SM_RETURN_IF_ERROR(CheckExists(value));
    if (has_source_[value]) return Invalid("value ", value, " has two sources");
    has_source_[value] = true;
    return sizes_[value];
  }

  absl::StatusOr<int> Read(int value) const {
    SM_RETURN_IF_ERROR(CheckExists(value));
    if (has_source_[value]) return sizes_[value];
    return Invalid("value ", value, " is read before it is written");
  }

  absl::Status CheckAllWritten() const {
    const auto it = std::find(has_source_.begin(), has_source_.end(), false);
    if (it == has_source_.end()) return absl::OkStatus();
    return Invalid("value ", it - has_source_.begin(), " has no source");
  }

 private:
  absl::Status CheckExists(int value) const {
    if (value >= 0 && static_cast<size_t>(value) < sizes_.size()) {
      return absl::OkStatus();
    }
    return Invalid("value ", value, " does not exist");
  }

  absl::Span<const int> sizes_;
  std::vector<bool> has_source_;
};

absl::Status CheckNode(const Node& node, DataFlow& flow) {
  std::vector<int> inputs;
  std::vector<int> outputs;
  for (const int value : node.inputs) {
    SM_ASSIGN_OR_RETURN(inputs.emplace_back(), flow.Read(value));
  }
  for (const int value : node.outputs) {
    SM_ASSIGN_OR_RETURN(outputs.emplace_back(), flow.Write(value));
  }
  return std::visit(
      [&](const auto& operation) {
        return CheckOperation(operation, inputs, outputs);
      },
      node.operation);
}

absl::Status CheckStateSizes(const State& state, const DataFlow& flow) {
  SM_ASSIGN_OR_RETURN(const int size, flow.Read(state.previous));
  SM_ASSIGN_OR_RETURN(const int next_size, flow.Read(state.next));
  if (next_size != size) {
    return Invalid("it holds ", size, " values but is given ", next_size);
  }
  return CheckFloats("the initial state", state.initial, size);
}

// Applies `check` to each of `items`, and names the first that fails.
template <typename Named, typename Check>
absl::Status CheckEach(const char* kind, const std::vector<Named>& items,
                       Check check) {
  if (items.size() > kMaxNodes) {
    return Invalid("the model has more than ", kMaxNodes, " ", kind, "s");
  }
  for (const Named& item : items) {
    SM_RETURN_IF_ERROR(InContext(Describe(kind, item.name), check(item)));
  }
  return absl::OkStatus();
}

template <typename Named>
absl::Status CheckNames(const char* kind, const std::vector<Named>& items) {
  std::set<absl::string_view> names;
  return CheckEach(kind, items, [&](const Named& item) {
    return names.insert(item.name).second ? absl::OkStatus()
                                          : Invalid("the name is used twice");
  });
}

absl::Status CheckValueSizes(const Graph& graph) {
  int64_t total = 0;
  for (const int size : graph.value_sizes) {
    if (size < 1 || size > kMaxDimension) {
      return Invalid("a vector has ", size, " values, but must have from 1 to ",
                     kMaxDimension);
    }
    total += size;
  }
  if (total > kMaxModelValues) {
    return Invalid("the model's vectors hold ", total, " values: the limit is ",
                   kMaxModelValues);
  }
  return absl::OkStatus();
}

absl::Status CheckDataFlow(const Graph& graph) {
  DataFlow flow(graph.value_sizes);
  SM_RETURN_IF_ERROR(CheckEach("input", graph.inputs, [&](const Port& port) {
    return flow.Write(port.value).status();
  }));
  SM_RETURN_IF_ERROR(CheckEach("state", graph.states, [&](const State& state) {
    return flow.Write(state.previous).status();
  }));
  SM_RETURN_IF_ERROR(CheckEach("layer", graph.nodes, [&](const Node& node) {
    return CheckNode(node, flow);
  }));
  SM_RETURN_IF_ERROR(CheckEach("state", graph.states, [&](const State& state) {
    return CheckStateSizes(state, flow);
  }));
  // One value may be given out under many names, so outputs have their own sum.
  int64_t output_size = 0;
  SM_RETURN_IF_ERROR(CheckEach("output", graph.outputs, [&](const Port& port) {
    SM_ASSIGN_OR_RETURN(const int size, flow.Read(port.value));
    output_size += size;
    if (output_size <= kMaxModelValues) return absl::OkStatus();
    return Invalid("the outputs hold more than ", kMaxModelValues, " values");
  }));
  return flow.CheckAllWritten();
}

}  // namespace

absl::Status Validate(const Graph& graph) {
  if (graph.inputs.empty()) return Invalid("the model has no input");
  if (graph.outputs.empty()) return Invalid("the model has no output");
  SM_RETURN_IF_ERROR(CheckNames("input", graph.inputs));
  SM_RETURN_IF_ERROR(CheckNames("output", graph.outputs));
  SM_RETURN_IF_ERROR(CheckNames("state", graph.states));
  SM_RETURN_IF_ERROR(CheckValueSizes(graph));
  return CheckDataFlow(graph);
}

}  // namespace sparse_matmul::internal
