#include "tools/compress/surgeon.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

#include "Eigen/Cholesky"
#include "Eigen/Core"
#include "Eigen/LU"
#include "layers/files/little_endian.h"
#include "numerics/dense/parallel.h"
#include "numerics/platform/status_macros.h"
#include "tools/compress/multiply.h"
#include "tools/compress/prune.h"
#include "tools/compress/two_four_solver.h"

namespace sparse_matmul::internal {
namespace {

using Eigen::Map;
using Eigen::MatrixXd;
using Eigen::VectorXd;

Map<const MatrixXd> AsSquare(const std::vector<double>& values, int size) {
  return {values.data(), size, size};
}

MatrixXd Inverse(const MatrixXd& positive_definite) {
  const Eigen::Index size = positive_definite.rows();
  return positive_definite.llt().solve(MatrixXd::Identity(size, size));
}

// The blocks of one block row that lie in one segment.
struct Strip {
  Strip(const BlockCsr& matrix, int block_row, Range cols) {
    const int height = matrix.block.height;
    const int width = matrix.block.width;
    const int32_t* all = matrix.block_cols.data();
    const int32_t* end = all + matrix.row_starts[block_row + 1];
    const int32_t* begin = std::lower_bound(all + matrix.row_starts[block_row],
                                            end, cols.begin / width);
    first_block = static_cast<int>(begin - all);
    blocks = static_cast<int>(std::lower_bound(begin, end, cols.end / width) -
                              begin);
    weights.resize(Eigen::Index{blocks} * width, height);
    for (int i = 0; i < weights.rows(); ++i) {
      inputs.push_back(begin[i / width] * width + i % width - cols.begin);
      for (int row = 0; row < height; ++row) {
        weights(i, row) = LoadLittleEndian<float>(matrix.values.data(),
                                                  IndexOf(matrix, i, row));
      }
    }
  }

  // Where `weights(i, row)` is among the matrix's values.
  size_t IndexOf(const BlockCsr& matrix, int i, int row) const {
    const int height = matrix.block.height;
    const int width = matrix.block.width;
    const size_t block = first_block + i / width;
    return (block * height + row) * width + i % width;
  }

  int first_block;
  int blocks;
  std::vector<int> inputs;  // Within the segment.
  MatrixXd weights;         // A row for each of `inputs`.
};

struct Removal {
  int block;
  double cost;
};

// Removes the cheapest block, corrects the others, and repeats until none is
// left. The inverse Hessian of what remains is `inverse` less `factor` times
// its transpose, and only its diagonal blocks and one strip are ever formed.
template <int kWidth>
std::vector<Removal> RemoveOneByOne(MatrixXd weights, const MatrixXd& inverse) {
  using Square = Eigen::Matrix<double, kWidth, kWidth>;
  const auto size = static_cast<int>(weights.rows());
  std::vector<int> blocks(size / kWidth);  // Those that remain come first.
  std::iota(blocks.begin(), blocks.end(), 0);
  std::vector<Square> squares;
  squares.reserve(blocks.size());
  for (const int b : blocks)
    squares.push_back(inverse.block<kWidth, kWidth>(b * kWidth, b * kWidth));
  // An odd number of cache lines. Values this far apart spread over the cache.
  const int stride = (DivideRoundingUp(size, 8) | 1) * 8;
  weights.conservativeResize(stride, Eigen::NoChange);
  // Transposed: a column for each input, and a row for each that has gone.
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> factor(
      size, stride);
  MatrixXd strip(size, kWidth);

  std::vector<Removal> removals;
  for (int left = size / kWidth - 1; left >= 0; --left) {
    Removal cheapest{0, std::numeric_limits<double>::infinity()};
    for (int b = 0; b <= left; ++b) {
      const Square precision = squares[b].inverse();
      double cost = 0;
      for (Eigen::Index row = 0; row < weights.cols(); ++row) {
        const auto line = weights.block<kWidth, 1>(b * kWidth, row);
        cost += line.dot(precision * line);
      }
      if (cost < cheapest.cost) cheapest = {b, cost};
    }
    const int from = cheapest.block * kWidth;
    const int rest = left * kWidth;
    const int gone = size - rest - kWidth;
    std::swap(blocks[cheapest.block], blocks[left]);
    std::swap(squares[cheapest.block], squares[left]);
    weights.middleRows<kWidth>(from).swap(weights.middleRows<kWidth>(rest));
    factor.block(0, from, gone, kWidth)
        .swap(factor.block(0, rest, gone, kWidth));
    removals.push_back({blocks[left], std::max(cheapest.cost, 0.0)});

    // Other block rows keep the other threads busy.
    Multiply(factor.topLeftCorner(gone, rest).transpose(),
             factor.block(0, rest, gone, kWidth), strip.topRows(rest),
             /*threads=*/1);
    for (int b = 0; b < left; ++b) {
      auto square = strip.block<kWidth, kWidth>(b * kWidth, 0);
      square = inverse.block<kWidth, kWidth>(blocks[b] * kWidth,
                                             blocks[left] * kWidth) -
               square;
    }
    const Square whitening = Square(squares[left].llt().matrixL()).inverse();
    const MatrixXd lost = whitening * weights.middleRows<kWidth>(rest);
    for (int b = 0; b < left; ++b) {
      const Square coupling =
          strip.block<kWidth, kWidth>(b * kWidth, 0) * whitening.transpose();
      factor.block<kWidth, kWidth>(gone, b * kWidth) = coupling.transpose();
      squares[b] -= coupling * coupling.transpose();
      for (Eigen::Index row = 0; row < weights.cols(); ++row) {
        weights.block<kWidth, 1>(b * kWidth, row) -=
            coupling * lost.block<kWidth, 1>(0, row);
      }
    }
  }
  return removals;
}

// A removal can cost less than the one that it had to follow. Such runs share
// their cost, and then rise very slightly, so that any threshold keeps the
// order.
void MakeCostsRise(std::vector<Removal>& removals) {
  struct Run {
    double total;
    int count;
    double mean() const { return total / count; }
  };
  std::vector<Run> runs;
  for (const Removal& removal : removals) {
    Run run{removal.cost, 1};
    for (; !runs.empty() && runs.back().mean() > run.mean(); runs.pop_back())
      run = {run.total + runs.back().total, run.count + runs.back().count};
    runs.push_back(run);
  }
  int place = 0;
  for (const Run& run : runs) {
    for (int i = 0; i < run.count; ++i, ++place)
      removals[place].cost = run.mean() * (1 + 1e-12 * place);
  }
}

// The least-cost change to a strip's weights that zeroes the blocks not `kept`.
MatrixXd SolveChange(const Strip& strip, const Map<const MatrixXd>& hessian,
                     const std::vector<bool>& kept, int width) {
  std::vector<int> stay;
  std::vector<int> go;
  std::vector<int> stay_inputs;
  std::vector<int> go_inputs;
  for (int i = 0; i < strip.weights.rows(); ++i) {
    const bool stays = kept[strip.first_block + i / width];
    (stays ? stay : go).push_back(i);
    (stays ? stay_inputs : go_inputs).push_back(strip.inputs[i]);
  }
  MatrixXd change = MatrixXd::Zero(strip.weights.rows(), strip.weights.cols());
  if (go.empty()) return change;
  const MatrixXd lost = strip.weights(go, Eigen::indexing::all);
  change(go, Eigen::indexing::all) = -lost;
  if (stay.empty()) return change;
  const MatrixXd own = hessian(stay_inputs, stay_inputs);
  const MatrixXd shared = hessian(stay_inputs, go_inputs);
  MatrixXd pull(shared.rows(), lost.cols());
  Multiply(shared, lost, pull, /*threads=*/1);
  const MatrixXd correction = own.llt().solve(pull);
  change(stay, Eigen::indexing::all) = correction;
  return change;
}

// Adds `change` to a strip of `layer`, and to its bias what suits that.
void Correct(const Strip& strip, const MatrixXd& change, int block_row,
             Range cols, const std::vector<double>& bias_shifts,
             Linear& layer) {
  BlockCsr& weights = layer.matrix.weights;
  const int top = block_row * weights.block.height;
  const int rows = std::min(weights.block.height, weights.rows - top);
  for (int row = 0; row < rows; ++row) {
    double bias = layer.bias[top + row];
    for (int i = 0; i < change.rows(); ++i) {
      if (cols.begin + strip.inputs[i] >= weights.cols) break;
      StoreLittleEndian(
          static_cast<float>(strip.weights(i, row) + change(i, row)),
          weights.values.data(), strip.IndexOf(weights, i, row));
      bias += change(i, row) * bias_shifts[strip.inputs[i]];
    }
    layer.bias[top + row] = static_cast<float>(bias);
  }
}

MatrixXd ChangeToTwoFour(const Strip& strip, const TwoFourSolver& solver) {
  MatrixXd change = -strip.weights;
  for (Eigen::Index row = 0; row < change.cols(); ++row)
    change.col(row) += solver.Prune(strip.weights.col(row));
  return change;
}

VectorXd Means(const Segment& segment, double samples) {
  return Map<const VectorXd>(segment.sums.data(), segment.size) / samples;
}

// What an input's power is taken to be, besides what the data say of it.
double TypicalVariance(const Moments& inputs) {
  const auto samples = static_cast<double>(inputs.samples);
  double deviations = 0;
  double power = 0;
  for (const Segment& segment : inputs.segments) {
    const VectorXd squares =
        AsSquare(segment.products, segment.size).diagonal() / samples;
    deviations += (squares - Means(segment, samples).cwiseAbs2())
                      .cwiseMax(0)
                      .cwiseSqrt()
                      .sum();
    power += squares.sum();
  }
  // Averaging deviations keeps a few loud inputs from setting it. The floor is
  // for inputs that never vary.
  const double deviation = deviations / inputs.cols;
  return power > 0 ? deviation * deviation + 1e-6 * power / inputs.cols : 1;
}

}  // namespace

Surgeon::Surgeon(const Moments& inputs, double damping) {
  const auto samples = static_cast<double>(inputs.samples);
  const double typical = TypicalVariance(inputs);
  // The bias makes up for a change in the mean output. It is damped too, and
  // leaves this share of that change.
  const double left = damping / (1 + damping);
  for (const Segment& segment : inputs.segments) {
    const int size = segment.size;
    const VectorXd means = Means(segment, samples);
    MatrixXd hessian =
        AsSquare(segment.products, size).selfadjointView<Eigen::Lower>();
    hessian = hessian / samples - means * means.transpose();
    hessian.diagonal().array() +=
        damping * (hessian.diagonal().array().max(0) + typical) / 2;
    hessian += left * means * means.transpose();
    const VectorXd shifts = (left - 1) * means;
    curvatures_.push_back({{segment.first, segment.first + size},
                           {hessian.data(), hessian.data() + hessian.size()},
                           {shifts.data(), shifts.data() + size}});
  }
}

absl::StatusOr<std::vector<double>> Surgeon::Rank(const BlockCsr& weights,
                                                  Progress& progress) const {
  const auto remove = weights.block.width == 1 ? RemoveOneByOne<1>
                                               : RemoveOneByOne<kSegmentGrain>;
  std::vector<double> costs(weights.block_cols.size());
  for (const Curvature& curvature : curvatures_) {
    const Range cols = curvature.cols;
    const auto hessian = AsSquare(curvature.hessian, cols.size());
    // A full strip stops at the matrix's edge, or at the end of a block there.
    const int full = std::min(
        cols.size(),
        DivideRoundingUp(weights.cols - cols.begin, weights.block.width) *
            weights.block.width);
    const MatrixXd inverse = Inverse(hessian.topLeftCorner(full, full));
    SM_RETURN_IF_ERROR(ParallelFor(weights.block_rows(), [&](int block_row) {
      const Strip strip(weights, block_row, cols);
      std::vector<Removal> removals =
          strip.weights.rows() == full
              ? remove(strip.weights, inverse)
              : remove(strip.weights,
                       Inverse(hessian(strip.inputs, strip.inputs)));
      MakeCostsRise(removals);
      for (const auto [block, cost] : removals)
        costs[strip.first_block + block] = cost;
      return progress.Advance(static_cast<size_t>(weights.block.height) * full);
    }));
  }
  return costs;
}

absl::StatusOr<Linear> Surgeon::Remove(const Linear& layer,
                                       const std::vector<bool>& kept) const {
  Linear result = layer;
  BlockCsr& weights = result.matrix.weights;
  SM_RETURN_IF_ERROR(ParallelFor(weights.block_rows(), [&](int block_row) {
    for (const auto& [cols, hessian, bias_shifts] : curvatures_) {
      const Strip strip(weights, block_row, cols);
      const MatrixXd change = SolveChange(strip, AsSquare(hessian, cols.size()),
                                          kept, weights.block.width);
      Correct(strip, change, block_row, cols, bias_shifts, result);
    }
    return absl::OkStatus();
  }));
  weights = KeepBlocks(weights, kept);
  return result;
}

absl::StatusOr<Linear> Surgeon::KeepTwoFour(const Linear& layer,
                                            Progress& progress) const {
  Linear result = layer;
  BlockCsr& weights = result.matrix.weights;
  for (const Curvature& curvature : curvatures_) {
    const Range cols = curvature.cols;
    const auto hessian = AsSquare(curvature.hessian, cols.size());
    const auto solver_for = [](const MatrixXd& part) {
      return TwoFourSolver(part, Inverse(part));
    };
    const TwoFourSolver full = solver_for(hessian);
    const auto prune = [&](int block_row) {
      const Strip strip(weights, block_row, cols);
      if (strip.blocks == 0) return absl::OkStatus();
      const MatrixXd change =
          strip.weights.rows() == cols.size()
              ? ChangeToTwoFour(strip, full)
              : ChangeToTwoFour(
                    strip, solver_for(hessian(strip.inputs, strip.inputs)));
      Correct(strip, change, block_row, cols, curvature.bias_shifts, result);
      return progress.Advance(strip.blocks);
    };
    SM_RETURN_IF_ERROR(ParallelFor(weights.block_rows(), prune));
  }
  weights.block = kTwoFour;
  return result;
}

}  // namespace sparse_matmul::internal
