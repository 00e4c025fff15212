#ifndef LAYERS_MODEL_OPS_DFT_H_
#define LAYERS_MODEL_OPS_DFT_H_

#include <cstdint>

#include "layers/model/ops/declare.h"

namespace sparse_matmul::schema {
struct Dft;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// NumPy's rfft of each run of `size` samples, or its irfft of each spectrum. A
// spectrum has `size / 2 + 1` bins, each a real and an imaginary part.
struct Dft {
  int64_t input_run() const { return int64_t{size} + (inverse ? 2 : 0); }
  int64_t output_run() const { return int64_t{size} + (inverse ? 0 : 2); }

  int size = 2;  // Even, with no prime factor above 5.
  bool inverse = false;
};

const Definition<Dft, schema::Dft>& DefinitionOf(const Dft& dft);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_DFT_H_
