// The ways of multiplying one bfloat16 matrix that the GPU benchmark compares.

#ifndef TOOLS_BENCHMARKS_CUDA_CONTESTANT_H_
#define TOOLS_BENCHMARKS_CUDA_CONTESTANT_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "numerics/cuda/gpu.h"

namespace sparse_matmul::internal::gpu_benchmark {

// A square 2:4 matrix, of which each contestant keeps several copies.
struct Subject {
  int size;
  int copies;
  // Row by row, with its zeros.
  std::vector<uint16_t> dense;
  // As CudaNmWeights has them.
  std::vector<uint16_t> values;
  std::vector<uint16_t> metadata;
};

// On the device, with room to round the batch up to a multiple of 8.
struct Operands {
  int batch;
  const void* input;
  void* output;
  CudaStream stream;
};

// Queues a product with one copy of the matrix.
using Launcher = std::function<absl::Status(int copy)>;

class Contestant {
 public:
  virtual ~Contestant() = default;

  // One or more ways to do the product, of which the fastest counts. They last
  // until the next call.
  virtual absl::StatusOr<std::vector<Launcher>> Prepare(
      const Operands& operands) = 0;
};

using ContestantOr = absl::StatusOr<std::unique_ptr<Contestant>>;

// Dense, with each algorithm that its heuristic offers.
ContestantOr NewCublasLt(Gpu& gpu, const Subject& subject);

// After its own search for an algorithm. It is loaded at run time, and the
// error is NotFound if it, or at build time its header, is not installed.
ContestantOr NewCusparseLt(Gpu& gpu, const Subject& subject);

// Allocates `buffer`, and fills it with `copies` of `elements`.
absl::Status UploadCopies(Gpu& gpu, const std::vector<uint16_t>& elements,
                          int copies, GpuBuffer& buffer);

}  // namespace sparse_matmul::internal::gpu_benchmark

#endif  // TOOLS_BENCHMARKS_CUDA_CONTESTANT_H_
