// Random numbers that are the same with every standard library, which those of
// the std:: distributions are not.

#ifndef SPARSE_MATMUL_INTERNAL_RANDOM_H_
#define SPARSE_MATMUL_INTERNAL_RANDOM_H_

#include <random>

#include "absl/types/span.h"
#include "sparse_matmul/export.h"

namespace sparse_matmul::internal {

// In [0, 1), from one draw.
SPARSE_MATMUL_EXPORT float Uniform(std::minstd_rand& generator);

// Between `low` and `high`, from one draw.
SPARSE_MATMUL_EXPORT float Uniform(std::minstd_rand& generator, float low,
                                   float high);

// Draws an index with probability softmax(logits / temperature), overwriting
// `logits`. At a temperature of zero it is that of a largest logit.
SPARSE_MATMUL_EXPORT int SampleSoftmax(absl::Span<float> logits,
                                       float temperature,
                                       std::minstd_rand& generator);

}  // namespace sparse_matmul::internal

#endif  // SPARSE_MATMUL_INTERNAL_RANDOM_H_
