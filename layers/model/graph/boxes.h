// A list of indices as a few strided boxes. Slices, transposes, broadcasts and
// windows each take one or two, however long the list is.

#ifndef LAYERS_MODEL_GRAPH_BOXES_H_
#define LAYERS_MODEL_GRAPH_BOXES_H_

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"

namespace sparse_matmul::internal {

// Place `to` of the list holds index `from`, and each axis moves both on.
struct Box {
  struct Axis {
    int32_t size = 1;
    int32_t to = 0;
    int32_t from = 0;
  };
  static constexpr int kMostAxes = 4;

  int64_t volume() const;

  // Calls `visit(to, from)` for each place.
  template <typename Visitor>
  void ForEach(Visitor visit) const {
    const auto& [a, b, c, d] = axes;
    for (int64_t l = 0; l < d.size; ++l) {
      for (int64_t k = 0; k < c.size; ++k) {
        for (int64_t j = 0; j < b.size; ++j) {
          for (int64_t i = 0; i < a.size; ++i) {
            visit(to + i * a.to + j * b.to + k * c.to + l * d.to,
                  from + i * a.from + j * b.from + k * c.from + l * d.from);
          }
        }
      }
    }
  }

  int32_t to = 0;
  int32_t from = 0;
  int32_t rank = 0;  // The axes past it have a size of 1.
  std::array<Axis, kMostAxes> axes = {};
};

// Boxes that cover each place once, or none if the list is long and has little
// pattern. No box has indices on both sides of any of the ascending `borders`.
std::optional<std::vector<Box>> FindBoxes(absl::Span<const int32_t> indices,
                                          absl::Span<const int64_t> borders);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_BOXES_H_
