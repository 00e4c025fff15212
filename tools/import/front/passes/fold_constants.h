// What the graph's operations give for constants, computed during import.
// The Emitter folds as it goes, since shapes depend on the results, so this
// pass is not in the list.

#ifndef TOOLS_IMPORT_FRONT_PASSES_FOLD_CONSTANTS_H_
#define TOOLS_IMPORT_FRONT_PASSES_FOLD_CONSTANTS_H_

#include "absl/types/span.h"
#include "layers/model/ops/operations.h"
#include "tools/import/front/tensor.h"
#include "tools/import/front/weights.h"

namespace sparse_matmul::internal::importer {

// A result is a symbol if it depends on the length of the time axis.
Element FoldConstants(const Unary& unary, Element x);
Element FoldConstants(BinaryFunction function, Element a, Element b);
Element FoldConstants(Reduction function,
                      absl::Span<const Element> run);  // Not empty.

// As `Emitter::Multiply`.
Elements FoldConstants(const Weights& weights, const Elements& x);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_FOLD_CONSTANTS_H_
