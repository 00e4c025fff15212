// out = weights * rhs + bias, with the rows shared among the caller's threads.
//
//   layer.PrepareForThreads(2);
//   LaunchOnThreadsWithBarrier(2, [&](SpinBarrier* barrier, int tid) {
//     layer.SpMM_bias(rhs, &out, /*relu=*/true, tid, barrier);
//   });
//
// Only `MatVec` and `SpMM_bias` are meant for a real-time thread. They never
// allocate. A call that breaks a rule stated here aborts with a message, where
// the layer can tell.

#ifndef SPARSE_MATMUL_LAYERS_SPARSE_LINEAR_LAYER_H_
#define SPARSE_MATMUL_LAYERS_SPARSE_LINEAR_LAYER_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/base/casts.h"
#include "absl/status/status.h"
#include "sparse_matmul/internal/linear_engine.h"
#include "sparse_matmul/internal/number_format.h"
#include "sparse_matmul/internal/require.h"
#include "sparse_matmul/layers/csr_blocksparse_matrix.h"
#include "sparse_matmul/layers/masked_sparse_matrix.h"
#include "sparse_matmul/numerics/cache_aligned_vector.h"
#include "sparse_matmul/numerics/type_utils.h"
#include "sparse_matmul/threading/spin_barrier.h"

namespace csrblocksparse {

// Copies share the weights, and have their own scratch memory and locks. Give
// each group of threads its own copy.
template <typename Weight, typename Rhs>
class SparseLinearLayer {
 public:
  using BiasType = typename TypeOfProduct<Weight, Rhs>::type;

  SparseLinearLayer() = default;

  // `bias` has one value for each row. The layer starts prepared for one
  // thread.
  SparseLinearLayer(CsrBlockSparseMatrix<Weight, Rhs> matrix,
                    const CacheAlignedVector<BiasType>& bias)
      : engine_(
            {std::move(matrix.csr_), sparse_matmul::internal::FormatOf<Rhs>(),
             sparse_matmul::internal::FormatOf<BiasType>(), BitsOf(bias)}) {}

  // For the loaders.
  explicit SparseLinearLayer(sparse_matmul::internal::LinearEngine engine)
      : engine_(std::move(engine)) {}

  // Computes the rows of worker `tid` for each column of `rhs`, and then waits
  // at `barrier` if there is one. `rhs` and `out` are buffers or views, which
  // must not overlap.
  //
  // Float layers write any number type. Fixed-point ones sum in 32 bits, which
  // wrap, and write float or any fixed type with no more fraction bits than the
  // sum, rounding ties upwards and saturating.
  //
  // Packing stores some zeros, so an input that is NaN or infinite may also
  // spoil rows that have no weight for it.
  template <typename RhsBuffer, typename OutBuffer>
  void SpMM_bias(const RhsBuffer& rhs, OutBuffer* out, bool relu = false,
                 int tid = 0, SpinBarrier* barrier = nullptr) const {
    sparse_matmul::internal::Require(
        rhs.cols() == out->cols(),
        "rhs and out have different numbers of columns");
    auto call = MakeCall(rhs, out, relu, tid);
    call.columns = rhs.cols();
    engine_.Run(call);
    if (barrier != nullptr) barrier->barrier();
  }

  // The same for the first column alone. The result is written `replicas`
  // times, `output_stride` elements apart, and `out` must have the room.
  template <typename RhsBuffer, typename OutBuffer>
  void MatVec(const RhsBuffer& rhs, bool relu, int tid, int replicas,
              int output_stride, OutBuffer* out,
              SpinBarrier* barrier = nullptr) const {
    sparse_matmul::internal::Require(rhs.cols() > 0 && out->cols() > 0,
                                     "MatVec needs a column in rhs and out");
    auto call = MakeCall(rhs, out, relu, tid);
    call.replicas = replicas;
    call.replica_stride = output_stride;
    engine_.Run(call);
    if (barrier != nullptr) barrier->barrier();
  }

  // Balances the rows over `num_threads` workers, undoes any slicing, and
  // returns `num_threads`. An unsliced layer never waits for anyone, and gives
  // the same bits on any number of threads.
  int PrepareForThreads(int num_threads) {
    engine_.Prepare(num_threads);
    return num_threads;
  }

  // Worker `tid` has block rows [split_points()[tid], split_points()[tid + 1]).
  const std::vector<int>& split_points() const {
    return engine_.split_points();
  }

  // Removes the need for a barrier between `producer`, whose output is the
  // whole of this layer's input, and this layer. Both must be prepared for the
  // same number of threads. Slice again if either is prepared again.
  //
  // Each worker then posts the inputs that it produced to its peers, and works
  // on them while it waits, unless there are several columns or the weights are
  // scattered. Only when all of its peers have entered this layer does it read
  // their inputs or write any output. So:
  //  * All workers must make each call, at the same time.
  //  * The output may be any buffer that was last read before this layer.
  //  * The input may be overwritten by the next sliced layer, or after that or
  //    a barrier. A loop needs two sliced layers, or one barrier, in each step.
  template <typename ProducerWeight, typename ProducerRhs>
  absl::Status SliceForThreads(
      const SparseLinearLayer<ProducerWeight, ProducerRhs>& producer) {
    return engine_.SliceAfter(producer.engine_);
  }

  // The same, from the producer's `split_points()`. They must rise from zero to
  // the end of the input, from which the producer's block height follows.
  void SliceForThreads(const std::vector<int>& split_points) {
    engine_.SliceAtOrDie(split_points);
  }

  // Merges pairs of block rows, and prepares again for the same threads. The
  // results stay the same, and so does the speed: packing follows the non-zero
  // weights, whatever the block shape.
  void DoubleBlockHeight() { engine_.DoubleBlockHeight(); }

  // `first` takes the first `cols() / 2` inputs and the bias, and `second` the
  // other inputs. Their outputs add up to this layer's.
  void SplitInputs(SparseLinearLayer* first, SparseLinearLayer* second) const {
    const auto whole = engine_;  // Either half may be this layer.
    const int height = rows();
    const int width = cols();
    first->engine_ = whole.Part({0, height}, {0, width / 2}, true);
    second->engine_ = whole.Part({0, height}, {width / 2, width}, false);
  }

  // `first` gives the first `rows() / 2` outputs, and `second` the others.
  void SplitOutputs(SparseLinearLayer* first, SparseLinearLayer* second) const {
    const auto whole = engine_;
    const int height = rows();
    const int width = cols();
    first->engine_ = whole.Part({0, height / 2}, {0, width}, true);
    second->engine_ = whole.Part({height / 2, height}, {0, width}, true);
  }

  int rows() const { return matrix().rows; }
  int cols() const { return matrix().cols; }
  int block_height() const { return matrix().block.height; }
  int block_width() const { return matrix().block.width; }

  // The share of the matrix that no block covers.
  float sparsity() const { return static_cast<float>(1 - matrix().density()); }

  // The size of the blocks, their indices and the bias. The copy that is packed
  // for the kernels takes about as much again, or twice as much if sliced.
  size_t bytes() const { return engine_.bytes(); }

  // Writes a one-line summary to standard output.
  void Print() const { engine_.Print(); }

 private:
  template <typename, typename>
  friend class SparseLinearLayer;

  const sparse_matmul::internal::BlockCsr& matrix() const {
    return engine_.weights().matrix;
  }

  static std::vector<uint32_t> BitsOf(
      const CacheAlignedVector<BiasType>& bias) {
    std::vector<uint32_t> bits;
    bits.reserve(bias.size());
    for (const BiasType value : bias) {
      bits.push_back(absl::bit_cast<uint32_t>(value));
    }
    return bits;
  }

  template <typename RhsBuffer, typename OutBuffer>
  static sparse_matmul::internal::LinearCall MakeCall(const RhsBuffer& rhs,
                                                      OutBuffer* out, bool relu,
                                                      int tid) {
    using sparse_matmul::internal::FormatOf;
    using Out = typename OutBuffer::value_type;
    static_assert(std::is_same_v<typename RhsBuffer::value_type, Rhs>,
                  "rhs does not hold the layer's input type");
    static_assert(
        !IsFixedType<Weight>::value || std::is_same_v<Out, float> ||
            (IsFixedType<Out>::value && FormatOf<Out>().fraction_bits <=
                                            FormatOf<BiasType>().fraction_bits),
        "A fixed-point layer writes float, or a fixed type with no "
        "more fraction bits than the product");
    sparse_matmul::internal::LinearCall call;
    call.worker = tid;
    call.relu = relu;
    call.input = rhs.data();
    call.input_rows = rhs.rows();
    call.input_stride = rhs.col_stride();
    call.output_format = FormatOf<Out>();
    call.output = out->data();
    call.output_rows = out->rows();
    call.output_stride = out->col_stride();
    return call;
  }

  sparse_matmul::internal::LinearEngine engine_;
};

// Weights as MaskedSparseMatrix draws them, and a bias uniform in [-1, 1].
template <typename Weight, typename Rhs>
SparseLinearLayer<Weight, Rhs> CreateRandomLayer(int rows, int cols,
                                                 float sparsity,
                                                 int block_height = 1,
                                                 int block_width = 1) {
  const MaskedSparseMatrix<float> matrix(rows, cols, sparsity, block_height,
                                         block_width);
  CacheAlignedVector<typename TypeOfProduct<Weight, Rhs>::type> bias(rows);
  bias.FillRandom(-1, 1);
  return {CsrBlockSparseMatrix<Weight, Rhs>(matrix), bias};
}

// Every kept weight is `constant`, and the bias is all ones. A `sparsity` of -1
// keeps them all.
template <typename Weight, typename Rhs>
SparseLinearLayer<Weight, Rhs> CreateConstantLayer(int rows, int cols,
                                                   float sparsity,
                                                   float constant = 1) {
  const std::vector<int> mask =
      MaskedSparseMatrix<float>(rows, cols, sparsity).mask();
  const std::vector<float> values(mask.size(), constant);
  const MaskedSparseMatrix<float> matrix(rows, cols, mask.data(),
                                         values.data());
  CacheAlignedVector<typename TypeOfProduct<Weight, Rhs>::type> bias(rows);
  bias.FillOnes();
  return {CsrBlockSparseMatrix<Weight, Rhs>(matrix), bias};
}

}  // namespace csrblocksparse

#endif  // SPARSE_MATMUL_LAYERS_SPARSE_LINEAR_LAYER_H_
