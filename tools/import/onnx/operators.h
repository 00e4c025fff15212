// The ONNX operators that can be imported. Each reads its attributes, and calls
// the front end.

#ifndef TOOLS_IMPORT_ONNX_OPERATORS_H_
#define TOOLS_IMPORT_ONNX_OPERATORS_H_

#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/front/tensor.h"
#include "tools/import/onnx/call.h"
#include "tools/import/onnx/onnx_file.h"

namespace sparse_matmul::internal::importer::onnx_reader {

// The operator of a node, if it understands the node's attributes and number of
// inputs.
absl::StatusOr<const Operator*> FindOperator(const FileNode& node,
                                             const LayerInputs& inputs);

// The outputs of an operator that is known to be listed, with the attributes of
// `call` and other `inputs`, of which there are no more.
absl::StatusOr<std::vector<Tensor>> RunAs(const char* type, const Call& call,
                                          const LayerInputs& inputs);

// Runs the node, and gives its outputs their type.
absl::Status RunOperator(const Operator& op, Call& call);

// Each family is in the file of that name under operators/.
std::vector<Operator> ConstantOperators();
std::vector<Operator> ControlFlowOperators();
std::vector<Operator> ConvolutionOperators();
std::vector<Operator> ElementwiseOperators();
std::vector<Operator> FourierOperators();
std::vector<Operator> FusedOperators();
std::vector<Operator> IndexingOperators();
std::vector<Operator> LogicOperators();
std::vector<Operator> NormalizationOperators();
std::vector<Operator> ProductOperators();
std::vector<Operator> QuantisedOperators();
std::vector<Operator> RecurrentOperators();
std::vector<Operator> ReductionOperators();
std::vector<Operator> ReshapingOperators();
std::vector<Operator> ResizeOperators();
std::vector<Operator> SequenceOperators();

}  // namespace sparse_matmul::internal::importer::onnx_reader

#endif  // TOOLS_IMPORT_ONNX_OPERATORS_H_
