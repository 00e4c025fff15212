// Counts a graph's work from its shapes, so that one which asks for too much is
// refused before any of it is done.

#ifndef TOOLS_IMPORT_ONNX_LOOK_AHEAD_H_
#define TOOLS_IMPORT_ONNX_LOOK_AHEAD_H_

#include "tools/import/onnx/inputs.h"
#include "tools/import/onnx/onnx_file.h"
#include "tools/import/onnx/work.h"

namespace sparse_matmul::internal::onnx_import {

// The least work of an evaluation that succeeds, whichever axis is time. It
// computes only the small constants that shapes come from, leaves out the nodes
// whose shapes it cannot tell, and stops once the work fails CheckWork.
Work LookAhead(const OnnxFile& file, const Inputs& inputs);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_LOOK_AHEAD_H_
