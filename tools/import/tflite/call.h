// What the code for one TensorFlow Lite operator is given, and how it is
// listed.

#ifndef TOOLS_IMPORT_TFLITE_CALL_H_
#define TOOLS_IMPORT_TFLITE_CALL_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/layers/exact_arithmetic.h"
#include "tools/import/tflite/tflite_file.h"
#include "tools/import/tflite/variables.h"

namespace sparse_matmul::internal::importer::tflite_reader {

using Tensors = std::vector<Tensor>;

// A table in which every field has its default.
const void* EmptyTable();

// A node may leave its options out.
template <typename Options>
const Options& OrDefault(const Options* options) {
  return *(options != nullptr ? options
                              : static_cast<const Options*>(EmptyTable()));
}

// What lasts for one evaluation of a model.
struct Session {
  const TfliteFile& file;
  Variables& variables;
  absl::FunctionRef<absl::StatusOr<Tensors>(int subgraph, const Tensors&)> run;
  // Fused layers start afresh at each step.
  bool stands_alone;
};

// One node, with its inputs evaluated.
struct Call {
  bool has(size_t i) const { return i < inputs.size() && inputs[i] != nullptr; }
  const Tensor& input(size_t i) const { return *inputs[i]; }
  const Tensor* optional(size_t i) const {
    return has(i) ? inputs[i] : nullptr;
  }
  const schema::Node& table() const { return *node.table; }

  // What the file says of an input that it gives, and of the first output.
  const FileTensor& declared(size_t i) const {
    return graph.tensors[node.inputs[i]];
  }
  const FileTensor& result() const { return graph.tensors[node.outputs[0]]; }

  // The elements of a constant input. Only `List` may return lengths.
  absl::StatusOr<Elements> List(size_t i) const;
  absl::StatusOr<std::vector<int64_t>> Integers(size_t i) const;
  // One that holds an axis of a tensor of this rank.
  absl::StatusOr<int> Axis(size_t i, int rank) const;

  // These append outputs, or pass on an error.
  absl::Status Yield(absl::StatusOr<Tensor> output,
                     schema::Function function = schema::Function::None);
  absl::Status YieldAll(absl::StatusOr<Tensors> more);

  Context& context;
  const Session& session;
  const Subgraph& graph;
  const FileNode& node;
  const LayerInputs& inputs;
  Tensors outputs;
};

struct Operator {
  enum class Kind : uint8_t {
    kComputes,
    kMoves,  // It only rearranges elements, which may be lengths.
    kOther,  // It copes with lengths too, and may have no output.
  };

  int code = 0;
  const char* name = nullptr;
  absl::Status (*run)(Call&) = nullptr;  // Null if it is not supported.
  size_t required_inputs = 1;
  Kind kind = Kind::kComputes;
  // What it does to constant integers and lengths.
  std::optional<ExactFunction> exact = std::nullopt;
};

// Each family is in the file of that name under operators/.
std::vector<Operator> ControlFlowOperators();
std::vector<Operator> ElementwiseOperators();
std::vector<Operator> IndexingOperators();
std::vector<Operator> ProductOperators();
std::vector<Operator> RecurrentOperators();
std::vector<Operator> ReductionOperators();
std::vector<Operator> ReshapingOperators();

// Of a VAR_HANDLE node.
std::string VariableName(const FileNode& node);

// Null if the code is unknown.
const Operator* FindOperator(int code);

}  // namespace sparse_matmul::internal::importer::tflite_reader

#endif  // TOOLS_IMPORT_TFLITE_CALL_H_
