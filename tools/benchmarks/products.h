// Trials of SparseLinearLayer.

#ifndef TOOLS_BENCHMARKS_PRODUCTS_H_
#define TOOLS_BENCHMARKS_PRODUCTS_H_

#include "sparse_matmul/internal/number_format.h"
#include "tools/benchmarks/subjects.h"
#include "tools/benchmarks/trial.h"

namespace sparse_matmul::internal {

// What keeps the workers together after each product.
enum class Sync { kNone, kBarrier, kSliced };

struct Work {
  // Inputs are fixed16 if the weights are, and otherwise float.
  ElementType weights = ElementType::kFloat32;
  int columns = 1;
  int threads = 1;
  Sync sync = Sync::kNone;
};

// One product a step, with ReLU and outputs of the sum's type. `work.sync` is
// kNone or kBarrier.
Trial ProductTrial(const MaskedMatrix& matrix, const Work& work);

// Two products a step: the matrix and its transpose, each of which reads what
// the other wrote. `work.sync` is kBarrier or kSliced.
Trial ChainTrial(const MaskedMatrix& matrix, const Work& work);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_BENCHMARKS_PRODUCTS_H_
