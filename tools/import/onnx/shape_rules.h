// The shapes of a node's outputs, told without computing their elements.

#ifndef TOOLS_IMPORT_ONNX_SHAPE_RULES_H_
#define TOOLS_IMPORT_ONNX_SHAPE_RULES_H_

#include <optional>
#include <vector>

#include "tools/import/onnx/call.h"
#include "tools/import/onnx/tensor.h"

namespace sparse_matmul::internal::onnx_import {

// Whether it stands for a tensor of its shape, whose elements are not known.
inline bool IsHollow(const Tensor& x) { return x.size() != Count(x.shape); }

struct OutputShapes {
  std::vector<Shape> shapes;  // None is empty, or past kMaxDenseWeights.
  bool are_new = true;        // False if they may not count as Work::elements.
};

// What the node gives if it is not refused, or nothing if that cannot be told.
// The node has passed FindOperator, and its inputs may be hollow. They have no
// time axis, but under `may_have_time` the answer holds even if some do.
std::optional<OutputShapes> ForeseeShapes(const Call& call, bool may_have_time);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_SHAPE_RULES_H_
