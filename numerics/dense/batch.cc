#include "numerics/dense/batch.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>

#include "numerics/dense/kernels/table.h"
#include "numerics/dense/parallel.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/isa.h"

namespace sparse_matmul::internal::dense {
namespace {

// An index of the product, and how far a step along it moves in each array.
struct Loop {
  int64_t size = 1;
  int64_t x = 0;
  int64_t y = 0;
  int64_t out = 0;
};

struct Loops {
  PerAxis<Loop> batch;  // The innermost first.
  int64_t matrices = 1;
  Loop rows;
  Loop depth;
  Loop cols;
};

// Makes `inner` do the work of both, if `outer` only carries on where it ends.
bool Absorb(const Loop& outer, Loop& inner) {
  if (inner.size == 1) {
    inner = outer;
    return true;
  }
  const bool continues = outer.x == inner.size * inner.x &&
                         outer.y == inner.size * inner.y &&
                         outer.out == inner.size * inner.out;
  if (continues) inner.size *= outer.size;
  return continues;
}

// Transposes, broadcasts and `perm` all become strides here. Matrices that
// share an operand become one larger matrix where their layout allows.
void MakeLoops(const Shapes& shapes, const TensorView& x, const TensorView& y,
               const TensorView& out, Loops& loops) {
  const auto to_loop = [&](const Index& index) -> Loop {
    const auto stride = [&](const TensorView& array, int axis) -> int64_t {
      const bool moves =
          axis != Index::kAbsent && index.size > 1 && array.size() > 0;
      return moves ? array.strides()[axis] : 0;
    };
    return {index.size, stride(x, index.x), stride(y, index.y),
            stride(out, index.out)};
  };
  loops.rows = to_loop(shapes.rows);
  loops.depth = to_loop(shapes.depth);
  loops.cols = to_loop(shapes.cols);
  for (auto it = shapes.batch.rbegin(); it != shapes.batch.rend(); ++it) {
    const Loop loop = to_loop(*it);
    if (loop.size == 1 || (loop.y == 0 && Absorb(loop, loops.rows)) ||
        (loop.x == 0 && Absorb(loop, loops.cols))) {
      continue;
    }
    loops.batch.push_back(loop);
    loops.matrices *= loop.size;
  }
}

int ThreadsFor(const Loops& loops, int most) {
  // In the time of one multiply-add.
  constexpr double kCostOfElement = 8;
  constexpr double kCostOfMatrix = 1000;
  constexpr double kCostOfThread = 500'000;
  const auto rows = static_cast<double>(loops.rows.size);
  const auto depth = static_cast<double>(loops.depth.size);
  const auto cols = static_cast<double>(loops.cols.size);
  const double elements = rows * depth + depth * cols + rows * cols;
  const double worthwhile =
      static_cast<double>(loops.matrices) *
      (rows * depth * cols + kCostOfElement * elements + kCostOfMatrix) /
      kCostOfThread;
  if (most == 1 || worthwhile < 2) return 1;
  const int available = AvailableThreads();
  return static_cast<int>(std::min<double>(
      worthwhile, most == 0 ? available : std::min(most, available)));
}

// Into how many parts the work is cut along each axis. Sums are never cut.
struct Cuts {
  int batch = 1;
  int rows = 1;
  int cols = 1;
};

Cuts CutsFor(const Loops& loops, int threads) {
  // Several jobs a thread even out those that start late or run slowly.
  constexpr int64_t kJobsPerThread = 16;
  Cuts cuts;
  cuts.batch =
      static_cast<int>(std::min(loops.matrices, kJobsPerThread * threads));
  if (cuts.batch >= 4 * threads) return cuts;
  // Each piece of a matrix packs its operands afresh, so the pieces are as few
  // as keep every thread busy, and as square as they can be.
  const int pieces = threads / std::gcd(cuts.batch, threads);
  const auto half_perimeter = [&](int rows) {
    return loops.rows.size / rows + loops.cols.size / (pieces / rows);
  };
  for (int rows = 2; rows <= pieces; ++rows) {
    if (pieces % rows == 0 && half_perimeter(rows) <= half_perimeter(cuts.rows))
      cuts.rows = rows;
  }
  cuts.cols = pieces / cuts.rows;
  return cuts;
}

struct Part {
  int64_t begin;
  int64_t size;
};

// One of `parts` of nearly equal size, which start at multiples of `grain`.
Part PartOf(int64_t size, int part, int parts, int64_t grain) {
  const int64_t grains = (size - 1) / grain + 1;
  const auto start = [&](int64_t i) {
    return std::min(size,
                    (grains / parts * i + grains % parts * i / parts) * grain);
  };
  return {start(part), start(part + 1) - start(part)};
}

template <typename T>
absl::Status Run(Kernel<T> kernel, Loops& loops, const void* x_data,
                 const void* y_data, void* out_data,
                 const MatMulOptions& options) {
  static constexpr T kZero = 0;
  const bool no_terms = loops.depth.size == 0;
  // An empty sum is that of the one term 0 * 0. The operands have no strides.
  if (no_terms) loops.depth.size = 1;
  const T* const x = no_terms ? &kZero : static_cast<const T*>(x_data);
  const T* const y = no_terms ? &kZero : static_cast<const T*>(y_data);
  T* const out = static_cast<T*>(out_data);

  const auto multiply = [&](Part matrices, Part rows, Part cols) {
    for (int64_t i = 0; i < matrices.size; ++i) {
      Product<T> p{
          rows.size,
          loops.depth.size,
          cols.size,
          {x + rows.begin * loops.rows.x, loops.rows.x, loops.depth.x},
          {y + cols.begin * loops.cols.y, loops.depth.y, loops.cols.y},
          {out + rows.begin * loops.rows.out + cols.begin * loops.cols.out,
           loops.rows.out, loops.cols.out}};
      int64_t rest = matrices.begin + i;
      for (const Loop& loop : loops.batch) {
        const int64_t index = rest % loop.size;
        rest /= loop.size;
        p.x.data += index * loop.x;
        p.y.data += index * loop.y;
        p.out.data += index * loop.out;
      }
      kernel(p, options.reproducible);
    }
  };

  const int threads = ThreadsFor(loops, options.threads);
  if (threads == 1) {
    multiply({0, loops.matrices}, {0, loops.rows.size}, {0, loops.cols.size});
    return absl::OkStatus();
  }
  const Cuts cuts = CutsFor(loops, threads);
  const int pieces = cuts.rows * cuts.cols;
  const auto job = [&](int i) {
    constexpr int64_t kGrain = 16;  // Whole registers.
    const int piece = i % pieces;
    const Part rows =
        PartOf(loops.rows.size, piece / cuts.cols, cuts.rows, kGrain);
    const Part cols =
        PartOf(loops.cols.size, piece % cuts.cols, cuts.cols, kGrain);
    if (rows.size > 0 && cols.size > 0)
      multiply(PartOf(loops.matrices, i / pieces, cuts.batch, 1), rows, cols);
    return absl::OkStatus();
  };
  return ParallelFor(cuts.batch * pieces, job, threads);
}

const Kernels& KernelsFor([[maybe_unused]] const std::string& isa) {
#ifdef __x86_64__
  if (isa == "avx2") return avx2::kKernels;
  if (isa == "avx512") return avx512::kKernels;
#endif
  return baseline::kKernels;
}

}  // namespace

absl::Status MultiplyBatch(const Shapes& shapes, const TensorView& x,
                           const TensorView& y, const MutableTensorView& out,
                           const MatMulOptions& options) {
  SM_ASSIGN_OR_RETURN(const std::string isa, ActiveIsa());
  const Kernels& kernels = KernelsFor(isa);
  Loops loops;
  MakeLoops(shapes, x, y, out, loops);
  const auto run = [&](auto kernel) {
    return Run(kernel, loops, x.data(), y.data(), out.mutable_data(), options);
  };
  if (out.type() == DType::kFloat16) return run(kernels.float16);
  if (out.type() == DType::kFloat32) return run(kernels.float32);
  return run(kernels.float64);
}

}  // namespace sparse_matmul::internal::dense
