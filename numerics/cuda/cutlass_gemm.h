// CUTLASS's sparse GEMM for sm_90, with our epilogue. Only nvcc compiles this.
// Its M is our rows, its K our columns and its N our batch.

#ifndef NUMERICS_CUDA_CUTLASS_GEMM_H_
#define NUMERICS_CUDA_CUTLASS_GEMM_H_

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <limits>
#include <numeric>
#include <type_traits>
#include <vector>

// CUTLASS 4.3.5 calls the driver for this. A program that linked the driver
// would not start without one.
#define cuDriverGetVersion(version) \
  static_cast<CUresult>(cudaDriverGetVersion(version))

#include "cutlass/cutlass.h"
#include "cutlass/epilogue/collective/collective_builder.hpp"
#include "cutlass/gemm/collective/collective_builder.hpp"
#include "cutlass/gemm/device/gemm_universal_adapter.h"
#include "cutlass/gemm/kernel/gemm_universal.hpp"
#include "numerics/cuda/pack.h"
#include "numerics/cuda/packed_matrix.h"

namespace sparse_matmul::internal::cuda {

// Two groups of warps take 128 rows each, and two blocks share their inputs.
inline constexpr int kCutlassRows = 256;
inline constexpr int kCutlassColumns = 128;

// As the Finisher of our own kernels. `floor` is 0 for ReLU, or else -infinity.
template <typename Floats>
struct CutlassFinish {
  __device__ Floats operator()(Floats sums, const Floats& bias,
                               const Floats& floor) const {
    CUTLASS_PRAGMA_UNROLL
    for (int i = 0; i < Floats::kElements; ++i) {
      const float value = __fadd_rn(sums[i], bias[i]);
      sums[i] = value < floor[i] ? floor[i] : value;
    }
    return sums;
  }

  __device__ Floats operator()(Floats sums, const Floats& row_scales,
                               const Floats& column_scales, const Floats& bias,
                               const Floats& floor) const {
    CUTLASS_PRAGMA_UNROLL
    for (int i = 0; i < Floats::kElements; ++i) {
      sums[i] = __fmul_rn(sums[i], __fmul_rn(row_scales[i], column_scales[i]));
    }
    return (*this)(sums, bias, floor);
  }
};

template <typename Input, typename Output>
class CutlassGemm {
  static constexpr bool kInteger = std::is_same_v<Input, int8_t>;
  static constexpr int kInputAlignment = 16 / sizeof(Input);
  static constexpr int kOutputAlignment = 16 / sizeof(Output);

  using Sum = std::conditional_t<kInteger, int32_t, float>;
  using Tile = cute::Shape<cute::Int<kCutlassRows>, cute::Int<kCutlassColumns>,
                           cute::Int<128 / static_cast<int>(sizeof(Input))>>;
  using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;

  using Sums = cutlass::epilogue::fusion::Sm90AccFetch;
  using OfRow = cutlass::epilogue::fusion::Sm90ColBroadcast<0, Tile, float>;
  // The caller's scales are aligned only to a float.
  using OfColumn = cutlass::epilogue::fusion::Sm90RowBroadcast<
      0, Tile, float, float, cute::Stride<cute::_0, cute::_1, cute::_0>, 1>;
  using Scalar = cutlass::epilogue::fusion::Sm90ScalarBroadcast<float>;
  template <typename... Operands>
  using Finish = cutlass::epilogue::fusion::Sm90EVT<
      cutlass::epilogue::fusion::Sm90Compute<
          CutlassFinish, Output, float,
          cutlass::FloatRoundStyle::round_to_nearest>,
      Operands...>;
  using Fusion =
      std::conditional_t<kInteger, Finish<Sums, OfRow, OfColumn, OfRow, Scalar>,
                         Finish<Sums, OfRow, Scalar>>;

  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
      cutlass::epilogue::collective::EpilogueTileAuto, Sum, float, void,
      cutlass::layout::ColumnMajor, kOutputAlignment, Output,
      cutlass::layout::ColumnMajor, kOutputAlignment,
      cutlass::epilogue::TmaWarpSpecializedCooperative, Fusion>::CollectiveOp;

  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassSparseTensorOp, Input,
      cutlass::layout::RowMajor, 2 * kInputAlignment, Input,
      cutlass::layout::ColumnMajor, kInputAlignment, Sum, Tile, Cluster,
      cutlass::gemm::collective::StageCountAutoCarveout<static_cast<int>(
          sizeof(typename Epilogue::SharedStorage))>,
      cutlass::gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;

  using Config = typename Mainloop::SparseConfig;
  using Kernel =
      cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>,
                                           Mainloop, Epilogue>;
  using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;

  // The most that a block can have on sm_90.
  static_assert(Kernel::SharedStorageSize <= 227 * 1024);

 public:
  // CUTLASS's words of metadata are ours in another order, which does not
  // depend on `Output`. Its values are the caller's, as they are.
  static std::vector<uint16_t> ArrangeMetadata(const CudaNmWeights& weights) {
    // From a row and a dense column to an index of dense elements.
    const auto layout = Config::fill_layoutE(
        cute::make_shape(weights.rows, 1, weights.cols, 1));
    const int rows = cute::size<0>(layout);
    const int words = cute::size<1>(layout) / 16;
    std::vector<uint16_t> arranged(static_cast<size_t>(rows) * words);
    for (int row = 0; row < rows; ++row) {
      for (int word = 0; word < words; ++word) {
        arranged[layout(row, word * 16, 0) / 16] =
            PaddedMetadata(weights, row, word);
      }
    }
    return arranged;
  }

  // Loads the kernel, so that no launch has to.
  static cudaError_t Load() {
    return cudaFuncSetAttribute(cutlass::device_kernel<Kernel>,
                                cudaFuncAttributeMaxDynamicSharedMemorySize,
                                Kernel::SharedStorageSize);
  }

  // `product` has passed `CheckProduct`, and `device` is current. Its scheduler
  // needs no workspace.
  static cutlass::Status Multiply(const PackedMatrix& matrix, int device,
                                  const void* values, const void* metadata,
                                  const CudaNmProduct& product,
                                  cudaStream_t stream) {
    typename Gemm::Arguments arguments = {};
    arguments.mode = cutlass::gemm::GemmUniversalMode::kGemm;
    arguments.problem_shape = {matrix.shape().rows, product.batch,
                               matrix.shape().cols, 1};
    arguments.hw_info.device_id = device;
    arguments.hw_info.sm_count = matrix.traits().multiprocessors;
    // The scheduler pads each side to a multiple of this, with real work.
    arguments.scheduler.max_swizzle_size = std::gcd(
        4, std::gcd(DivideRoundingUp(matrix.shape().rows, 2 * kCutlassRows),
                    DivideRoundingUp(product.batch, kCutlassColumns)));

    auto& mainloop = arguments.mainloop;
    mainloop.ptr_A = static_cast<const Input*>(values);
    mainloop.layout_a = Config::fill_layoutA(arguments.problem_shape);
    mainloop.ptr_E = static_cast<const typename Mainloop::ElementE*>(metadata);
    mainloop.layout_e = Config::fill_layoutE(arguments.problem_shape);
    mainloop.ptr_B = static_cast<const Input*>(product.input);
    mainloop.dB = {product.input_stride, cute::_1{}, int64_t{0}};

    auto& epilogue = arguments.epilogue;
    epilogue.ptr_D = static_cast<Output*>(product.output);
    epilogue.dD = {cute::_1{}, product.output_stride, int64_t{0}};
    typename Scalar::Arguments floor = {};
    floor.scalars[0] =
        product.relu ? 0 : -std::numeric_limits<float>::infinity();
    const typename OfRow::Arguments bias = {matrix.bias()};
    if constexpr (kInteger) {
      const typename OfRow::Arguments rows = {matrix.row_scales()};
      const typename OfColumn::Arguments columns = {product.column_scales,
                                                    /*null_default=*/1};
      epilogue.thread = {{}, rows, columns, bias, floor, {}};
    } else {
      epilogue.thread = {{}, bias, floor, {}};
    }

    const cutlass::Status status = Gemm::can_implement(arguments);
    if (status != cutlass::Status::kSuccess) return status;
    return Gemm().run(arguments, /*workspace=*/nullptr, stream);
  }
};

}  // namespace sparse_matmul::internal::cuda

#endif  // NUMERICS_CUDA_CUTLASS_GEMM_H_
