// Runs a model's 2:4 products on a GPU. Each is a round trip from worker 0, and
// all else stays on the CPU.

#ifndef LAYERS_MODEL_PLAN_OFFLOAD_H_
#define LAYERS_MODEL_PLAN_OFFLOAD_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "layers/model/run/input_scaler.h"
#include "numerics/cuda/host_product.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/device.h"

namespace sparse_matmul::internal {

// Whether it is 2:4, of a type that tensor cores take, and not thin.
bool CanOffload(const Linear& linear);

// Null for the CPU. For CUDA, it is an error if `graph` has nothing to offload.
absl::StatusOr<Gpu*> GpuFor(const Graph& graph, Device device);

// A Linear whose weights are on the GPU, and any ReLU after it.
class OffloadedLinear {
 public:
  // `linear` must outlive this.
  OffloadedLinear(const Linear& linear, bool relu, const KernelTable& kernels);

  // Call it once, before the rest.
  absl::Status Upload();

  const Linear& linear() const { return linear_; }
  const CudaNmMatrix& matrix() const { return *matrix_; }
  size_t scratch_bytes() const { return kMaxColumns * column_bytes_; }

  // For at most kMaxColumns columns. `host_product` is for `matrix()`.
  absl::Status Multiply(const float* input, ptrdiff_t input_stride, int columns,
                        float* output, ptrdiff_t output_stride,
                        uint8_t* scratch, HostProduct& host_product) const;

 private:
  const BlockCsr& weights() const { return linear_.matrix.weights; }

  // float16 has too little range, so its inputs are scaled and its sums come
  // back without the bias.
  bool Rescales() const { return weights().type == ElementType::kFloat16; }

  // Rounds one column to the weights' type. Returns what a unit is then worth.
  float Round(const float* input, uint8_t* to) const;
  // What the GPU leaves undone of one column.
  void Finish(const float* input, float scale, float* output) const;

  const Linear& linear_;
  const KernelTable& kernels_;
  const InputScaler scaler_;
  const size_t column_bytes_;
  const bool gpu_relu_;
  const bool cpu_relu_;
  std::optional<CudaNmMatrix> matrix_;
};

// What one stream has of its own on the GPU.
struct GpuSession {
  std::vector<std::unique_ptr<HostProduct>>
      host_products;    // By stage, or null.
  absl::Status status;  // The first error of the latest call.
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_OFFLOAD_H_
