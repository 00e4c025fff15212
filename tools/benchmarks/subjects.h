// The matrices that are measured.

#ifndef TOOLS_BENCHMARKS_SUBJECTS_H_
#define TOOLS_BENCHMARKS_SUBJECTS_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sparse_matmul/layers/masked_sparse_matrix.h"

namespace sparse_matmul::internal {

using MaskedMatrix = csrblocksparse::MaskedSparseMatrix<float>;

struct Subject {
  std::string name;
  // Deferred, so that a filtered run reads only what it needs.
  std::function<absl::StatusOr<MaskedMatrix>()> make;
};

// Five layers of Lyra's WaveRNN and vocoder, from data/lyra in the folder that
// SPARSE_MATMUL_SHARED_DIR names in the environment, or else named in CMake.
// An error if there is no such folder.
absl::StatusOr<std::vector<Subject>> TrainedSubjects();

// Random matrices that vary the size, the sparsity and the block shape in turn.
std::vector<Subject> GeneratedSubjects();

}  // namespace sparse_matmul::internal

#endif  // TOOLS_BENCHMARKS_SUBJECTS_H_
