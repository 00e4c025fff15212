// Changes the spectrum of an input, as another microphone or room would.

#ifndef TOOLS_COMPRESS_FILTER_H_
#define TOOLS_COMPRESS_FILTER_H_

#include <vector>

#include "tools/compress/input_profile.h"

namespace sparse_matmul::internal {

enum class Filter {
  kNone,
  kBright,   // Tilts it up by 26 dB from end to end.
  kDull,     // Tilts it down as far.
  kBoomy,    // The same, down to five times lower frequencies.
  kMuffled,  // Empties the upper bands.
  kComb,     // Cuts four notches, 19 dB deep.
};

// `values` are those of consecutive steps, and keep their loudness. A waveform
// is filtered along them. Otherwise a step is taken to run from low frequencies
// to high, except that kCentred has no spectrum and is left alone.
void ApplyFilter(Filter filter, const InputProfile& profile,
                 std::vector<double>& values);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_FILTER_H_
