// Finds matrices that filter out a tone, as a notch or a low-pass does. That
// tone may be far louder than what is left, and is rounded with it.

#ifndef LAYERS_MODEL_PRECISION_REJECTED_TONES_H_
#define LAYERS_MODEL_PRECISION_REJECTED_TONES_H_

#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// Whether float32 `weights`, applied to a frame of sound, pass some frequency
// 20 dB more weakly than they do on average. Frames of over 4,096 samples are
// not examined.
bool RejectsATone(const BlockCsr& weights);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PRECISION_REJECTED_TONES_H_
