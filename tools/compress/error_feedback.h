// Rounds weights to bytes one column at a time, and has the columns that remain
// make up for each error as far as the inputs' covariance lets them. That is
// the method of Frantar and others' GPTQ.

#ifndef TOOLS_COMPRESS_ERROR_FEEDBACK_H_
#define TOOLS_COMPRESS_ERROR_FEEDBACK_H_

#include <optional>

#include "layers/model/ops/operations.h"
#include "tools/compress/calibration.h"
#include "tools/compress/column_scaling.h"

namespace sparse_matmul::internal {

// Float32 `layer`, of more than kThinCols, as int8 or int8x16. Zeros stay zero.
// There is none if `scaling` would take a number out of float32's range.
std::optional<Linear> RoundWithFeedback(const Linear& layer, ElementType type,
                                        const ColumnScaling& scaling,
                                        const Calibration::Layer& inputs);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_ERROR_FEEDBACK_H_
