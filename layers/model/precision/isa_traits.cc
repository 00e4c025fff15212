#include "layers/model/precision/isa_traits.h"

namespace sparse_matmul::internal {
namespace {

IsaTraits Avx512Traits() {
  IsaTraits traits{"avx512", {0.85, 0.6, 0.75, 0.85, 0.75, 0.7}};
  // They spend much of their time on inputs, which wide vectors do not save.
  traits.share_in_small_tiles = 0.5;
  traits.wide = true;
  traits.batches_int8 = true;
  return traits;
}

IsaTraits NeonTraits() {
  IsaTraits traits{"neon", {1.2, 1.9, 2.7, 2.9, 5, 3.9}};
  traits.panel_costs = kNeonPanelCosts;
  traits.float_windows = false;
  traits.widens_small_int8x16 = true;
  traits.batches_int8 = true;
  return traits;
}

IsaTraits NeonDotTraits() {
  IsaTraits traits = NeonTraits();
  traits.name = "neon_dot";
  traits.panels = {1.2, 1.9, 2.7, 2.9, 1.4, 1.8};
  traits.panel_costs = kNeonDotPanelCosts;
  traits.batches_int8x16 = true;
  return traits;
}

}  // namespace

IsaTraits TraitsOf(IsaKind isa) {
  switch (isa) {
    case IsaKind::kAvx512:
      return Avx512Traits();
    case IsaKind::kNeon:
      return NeonTraits();
    case IsaKind::kNeonDot:
      return NeonDotTraits();
    case IsaKind::kAvx2:
      break;
  }
  return {"avx2"};
}

TilingHints TilingHintsFor(const IsaTraits& traits, ElementType type) {
  TilingHints hints;
  hints.windows = traits.float_windows || IsInteger(type);
  hints.panel_cost = traits.panel_costs[static_cast<int>(type)];
  hints.wide_windows = traits.wide;
  hints.wide_panels = traits.wide;
  return hints;
}

}  // namespace sparse_matmul::internal
