// Chooses and re-solves the two weights of every four that a row keeps.

#ifndef TOOLS_COMPRESS_TWO_FOUR_SOLVER_H_
#define TOOLS_COMPRESS_TWO_FOUR_SOLVER_H_

#include <vector>

#include "Eigen/Core"

namespace sparse_matmul::internal {

// Changing a row by d costs d' H d. The size of H is a multiple of four.
class TwoFourSolver {
 public:
  // `inverse` is that of `hessian`, which is positive definite.
  TwoFourSolver(Eigen::MatrixXd hessian, const Eigen::MatrixXd& inverse);

  Eigen::VectorXd Prune(const Eigen::VectorXd& row) const;

 private:
  // Goes from left to right, and lets the weights that are still to come make
  // up for each group's loss, as in Frantar and Alistarh's SparseGPT. Returns
  // the places that stay.
  std::vector<int> ChooseInTurn(Eigen::VectorXd row) const;

  // Gives each group in turn its best pair, with the others as they are.
  // `pull` is H times what `pruned` lacks of the row, and stays so.
  void Revisit(Eigen::VectorXd& pruned, Eigen::VectorXd& pull) const;

  Eigen::MatrixXd hessian_;
  Eigen::MatrixXd factor_;  // The inverse is this times its transpose.
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_TWO_FOUR_SOLVER_H_
