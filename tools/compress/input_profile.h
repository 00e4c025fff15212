// Tells from its values what kind of signal one of a model's inputs carries.

#ifndef TOOLS_COMPRESS_INPUT_PROFILE_H_
#define TOOLS_COMPRESS_INPUT_PROFILE_H_

#include <cstddef>
#include <vector>

#include "absl/types/span.h"

namespace sparse_matmul::internal {

enum class InputKind {
  kWaveform,     // Swings about zero, and neighbouring values are related.
  kCentred,      // Swings about zero, and they are not.
  kMagnitudes,   // Comes near zero but never below, as a spectrum does.
  kLogSpectrum,  // Zero means nothing to it, and its values share a unit.
  kSensors,      // Likewise, but each may have a unit of its own.
};

// How one of an input's values behaves over the steps.
struct ElementProfile {
  double mean = 0;
  double deviation = 0;
  double least = 0;
  double most = 0;

  bool moves() const { return least < most; }
};

struct InputProfile {
  // Whether a louder signal adds to its values, rather than multiplying them.
  bool has_levels() const {
    return kind == InputKind::kLogSpectrum || kind == InputKind::kSensors;
  }

  // What 6 dB adds to such an element.
  double Doubling(size_t element) const;

  // Whether other data may move an element. One that these never do is unused
  // or a setting, unless it is an empty band of a spectrum.
  bool MayMove(size_t element) const {
    return elements[element].moves() || kind == InputKind::kMagnitudes ||
           kind == InputKind::kLogSpectrum;
  }

  InputKind kind = InputKind::kSensors;
  std::vector<ElementProfile> elements;
  // Of all the elements that move, together.
  double mean = 0;
  double deviation = 0;
  double rms = 0;
};

// `values` has `size` for each step, and at least one step.
InputProfile ProfileOf(absl::Span<const double> values, size_t size);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_INPUT_PROFILE_H_
