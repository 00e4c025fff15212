#include "numerics/cuda/kernel/product.h"
#include "numerics/cuda/kernel/ptx.h"
#include "numerics/cuda/kernels.h"

namespace sparse_matmul::internal::cuda {
namespace {

template <DType kType, int kShape>
__global__ __launch_bounds__(kBlockThreads, 2) void ProductKernel(
    const KernelArguments arguments) {
  Product<Ptx, kType, kShape>(arguments);
}

template <DType kType, int kShape>
struct Entry {
  static Kernel Get() { return ProductKernel<kType, kShape>; }
};

}  // namespace

Kernel KernelFor(DType type, int shape) {
  return SelectKernel<Entry>(type, shape);
}

}  // namespace sparse_matmul::internal::cuda
