// SparseLinearLayer without its types. That header documents the behaviour.

#ifndef SPARSE_MATMUL_INTERNAL_LINEAR_ENGINE_H_
#define SPARSE_MATMUL_INTERNAL_LINEAR_ENGINE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/internal/block_csr.h"
#include "sparse_matmul/internal/number_format.h"

namespace sparse_matmul::internal {

struct LinearWeights {
  BlockCsr matrix;
  NumberFormat input;
  NumberFormat sum;  // kFloat32 or kFixed32.
  // The bits of one `sum` for each row.
  std::vector<uint32_t> bias;
};

// One worker's share of a product. Strides count elements.
struct LinearCall {
  int worker = 0;
  int columns = 1;
  bool relu = false;

  const void* input = nullptr;
  int input_rows = 0;
  ptrdiff_t input_stride = 0;

  NumberFormat output_format;
  void* output = nullptr;
  int output_rows = 0;
  ptrdiff_t output_stride = 0;

  // The first column is written this many times.
  int replicas = 1;
  ptrdiff_t replica_stride = 0;
};

class SPARSE_MATMUL_EXPORT LinearEngine {
 public:
  // An engine that is default-constructed or moved from has no rows or columns.
  LinearEngine();
  explicit LinearEngine(LinearWeights weights);
  LinearEngine(const LinearEngine& other);
  LinearEngine(LinearEngine&& other) noexcept;
  LinearEngine& operator=(LinearEngine other) noexcept;
  ~LinearEngine();

  const LinearWeights& weights() const;
  const std::vector<int>& split_points() const;
  size_t bytes() const;
  void Print() const;

  void Prepare(int workers);
  absl::Status SliceAfter(const LinearEngine& producer);
  void SliceAtOrDie(const std::vector<int>& split_points);
  void DoubleBlockHeight();

  // The part of the layer in these rows and columns, prepared for one worker.
  LinearEngine Part(Range rows, Range cols, bool with_bias) const;

  void Run(const LinearCall& call) const;

 private:
  struct Plan;
  struct Workspace;

  const Plan& plan() const;

  // `own_columns` is empty, or slices the layer with a range for each worker.
  void Replan(std::shared_ptr<const LinearWeights> weights, int workers,
              const std::vector<Range>& own_columns);
  absl::Status Slice(const std::vector<int>& split_points, int block_height);

  std::shared_ptr<const Plan> plan_;  // Copies share it.
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace sparse_matmul::internal

#endif  // SPARSE_MATMUL_INTERNAL_LINEAR_ENGINE_H_
