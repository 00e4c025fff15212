// The list of what a node can do. Each reads and writes flat float vectors:
// shapes are an importer's business, and whatever rearranges data is a Gather.
//
// Larger layers are made of these. A convolution is a Gather of its windows and
// a Linear or Depthwise at several positions; softmax and layer norm are
// reductions and elementwise arithmetic.

#ifndef LAYERS_MODEL_OPS_OPERATIONS_H_
#define LAYERS_MODEL_OPS_OPERATIONS_H_

#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "layers/model/ops/binary.h"
#include "layers/model/ops/constant.h"
#include "layers/model/ops/contract.h"
#include "layers/model/ops/depthwise.h"
#include "layers/model/ops/dft.h"
#include "layers/model/ops/gather.h"
#include "layers/model/ops/gru_cell.h"
#include "layers/model/ops/linear.h"
#include "layers/model/ops/lstm_cell.h"
#include "layers/model/ops/reduce.h"
#include "layers/model/ops/sample.h"
#include "layers/model/ops/scan.h"
#include "layers/model/ops/select.h"
#include "layers/model/ops/unary.h"
#include "layers/model/ops/where.h"

namespace sparse_matmul::internal {

using Operation = std::variant<Linear, Constant, Gather, Unary, Binary, Reduce,
                               GruCell, LstmCell, Sample, Select, Where, Dft,
                               Contract, Depthwise, Scan>;

struct NodeSizes;
struct Placed;
class PlacedStage;
class TaskMaker;

// These ask the operation's Definition.
const char* NameOf(const Operation& operation);
absl::Status CheckOperation(const Operation& operation, const NodeSizes& sizes);
void MakeTasks(const Operation& operation, TaskMaker& maker);
std::vector<Placed> ReadsOf(const Operation& operation,
                            const PlacedStage& placed, int worker);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_OPERATIONS_H_
