// What estimates know of each kind of CPU. One may be for another CPU than
// this, so it cannot ask a KernelTable. A test compares the two.

#ifndef LAYERS_MODEL_PRECISION_ISA_TRAITS_H_
#define LAYERS_MODEL_PRECISION_ISA_TRAITS_H_

#include <cstdint>

#include "layers/tiling.h"
#include "numerics/kernels/panel_costs.h"

namespace sparse_matmul::internal {

// The kinds of CPU whose costs differ.
enum class IsaKind : uint8_t { kAvx2, kAvx512, kNeon, kNeonDot };
inline constexpr IsaKind kIsaKinds[] = {IsaKind::kAvx2, IsaKind::kAvx512,
                                        IsaKind::kNeon, IsaKind::kNeonDot};

struct IsaTraits {
  const char* name = nullptr;  // As in sparse_matmul/isa.h.
  // A panel's cycles over AVX2's, by ElementType. AVX-512's are measured, with
  // VNNI. ARM's are llvm-mca's, as the geometric mean of a small core and a
  // large one.
  PanelCosts panels = {1, 1, 1, 1, 1, 1};
  // How much of that gain or loss smaller tiles have.
  double share_in_small_tiles = 1;
  PanelCosts panel_costs = kX86PanelCosts;
  bool float_windows = true;
  bool wide = false;  // Whether it has wide windows and wide panels.
  // Whether int8x16's windows and short tiles run as fixed16.
  bool widens_small_int8x16 = false;
  // Whether these types stay narrow at several positions. If not, int8x16 is
  // packed as fixed16, and int8 is little faster than that.
  bool batches_int8 = false;
  bool batches_int8x16 = false;
};

IsaTraits TraitsOf(IsaKind isa);

// What packing would know on that CPU, but for `least_two_four_bytes`.
TilingHints TilingHintsFor(const IsaTraits& traits, ElementType type);

inline const char* NameOf(IsaKind isa) { return TraitsOf(isa).name; }

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PRECISION_ISA_TRAITS_H_
