#include "tools/compress/two_four_solver.h"

#include <array>
#include <utility>

#include "Eigen/Cholesky"

namespace sparse_matmul::internal {
namespace {

using Eigen::Index;
using Eigen::Matrix4d;
using Eigen::MatrixXd;
using Eigen::Vector4d;
using Eigen::VectorXd;

// The last is what the first leaves out, and so on.
constexpr std::array<int, 2> kPairs[] = {{0, 1}, {0, 2}, {0, 3},
                                         {1, 2}, {1, 3}, {2, 3}};
constexpr int kPairCount = 6;

// Each costs as much as one product with H, and few groups change after these.
constexpr int kRevisits = 4;

struct Solution {
  int pair = 0;
  Vector4d x = Vector4d::Zero();  // Zero outside the pair.
  double energy = 0;              // x' A x.
};

// Solves the two equations of A x = b that belong to a pair.
Solution SolveFor(int pair, const Matrix4d& a, const Vector4d& b) {
  const auto [i, j] = kPairs[pair];
  const double determinant = a(i, i) * a(j, j) - a(i, j) * a(i, j);
  Solution solution{pair};
  solution.x[i] = (a(j, j) * b[i] - a(i, j) * b[j]) / determinant;
  solution.x[j] = (a(i, i) * b[j] - a(i, j) * b[i]) / determinant;
  solution.energy = solution.x[i] * b[i] + solution.x[j] * b[j];
  return solution;
}

// The solution with the most energy, or for a `sign` of -1 the least.
Solution BestPair(const Matrix4d& a, const Vector4d& b, double sign) {
  Solution best = SolveFor(0, a, b);
  for (int pair = 1; pair < kPairCount; ++pair) {
    const Solution next = SolveFor(pair, a, b);
    if (sign * next.energy > sign * best.energy) best = next;
  }
  return best;
}

}  // namespace

TwoFourSolver::TwoFourSolver(MatrixXd hessian, const MatrixXd& inverse)
    : hessian_(std::move(hessian)), factor_(inverse.llt().matrixL()) {}

VectorXd TwoFourSolver::Prune(const VectorXd& row) const {
  const std::vector<int> stay = ChooseInTurn(row);
  VectorXd pruned = VectorXd::Zero(row.size());
  pruned(stay) = row(stay);
  if (pruned == row) return pruned;

  VectorXd pull = hessian_ * (row - pruned);
  const MatrixXd own = hessian_(stay, stay);
  const VectorXd correction = own.llt().solve(VectorXd(pull(stay)));
  pruned(stay) += correction;
  pull = hessian_ * (row - pruned);
  for (int i = 0; i < kRevisits; ++i) Revisit(pruned, pull);
  return pruned;
}

std::vector<int> TwoFourSolver::ChooseInTurn(VectorXd row) const {
  std::vector<int> stay;
  for (int first = 0; first < row.size(); first += 4) {
    // With the earlier groups fixed, the inverse of what remains of H is made
    // of the factor's remaining columns.
    const Index rest = row.size() - first;
    const Matrix4d corner = factor_.block<4, 4>(first, first);
    const Solution lost =
        BestPair(corner * corner.transpose(), row.segment<4>(first), -1);
    const Vector4d steps = corner.transpose() * lost.x;
    row.tail(rest).noalias() -=
        factor_.middleCols<4>(first).bottomRows(rest).lazyProduct(steps);
    for (const int place : kPairs[kPairCount - 1 - lost.pair])
      stay.push_back(first + place);
  }
  return stay;
}

void TwoFourSolver::Revisit(VectorXd& pruned, VectorXd& pull) const {
  for (Index first = 0; first < pruned.size(); first += 4) {
    const Matrix4d own = hessian_.block<4, 4>(first, first);
    const Vector4d before = pruned.segment<4>(first);
    const Vector4d after =
        BestPair(own, pull.segment<4>(first) + own * before, 1).x;
    const Vector4d change = after - before;
    pruned.segment<4>(first) = after;
    pull.noalias() -= hessian_.middleCols<4>(first).lazyProduct(change);
  }
}

}  // namespace sparse_matmul::internal
