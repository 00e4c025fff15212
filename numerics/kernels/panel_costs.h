// Tiles are chosen by their costs with AVX2. These correct that for ARM, whose
// panels are cheaper beside its smaller tiles. With them, llvm-mca puts no
// sparsity at more than about a quarter slower than dense.

#ifndef NUMERICS_KERNELS_PANEL_COSTS_H_
#define NUMERICS_KERNELS_PANEL_COSTS_H_

#include <array>

namespace sparse_matmul::internal {

// Weights have one of the first so many ElementTypes.
inline constexpr int kWeightTypeCount = 6;

// Factors for tiles of at least `kPanelRows`, by the weights' ElementType.
using PanelCosts = std::array<double, kWeightTypeCount>;
inline constexpr int kPanelRows = 32;

inline constexpr PanelCosts kX86PanelCosts = {1, 1, 1, 1, 1, 1};
inline constexpr PanelCosts kNeonPanelCosts = {0.75, 1, 1, 1, 1, 1};
inline constexpr PanelCosts kNeonDotPanelCosts = {0.75, 1, 1, 1, 0.7, 0.75};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_PANEL_COSTS_H_
