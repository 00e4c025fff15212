// What a matrix's inputs look like on real data: their means, and how they vary
// together.

#ifndef TOOLS_COMPRESS_MOMENTS_H_
#define TOOLS_COMPRESS_MOMENTS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "layers/model/ops/operations.h"

namespace sparse_matmul::internal {

// The widest block. Segments are made of whole ones.
inline constexpr int kSegmentGrain = 4;

// Adjacent inputs. Those in different segments are taken to be uncorrelated, so
// that time and memory grow with a wide matrix's size and not with its cube.
struct Segment {
  int first = 0;
  int size = 0;  // The last may pass the matrix's edge, where inputs are zero.
  std::vector<double> sums;  // Of each input.
  // Of each pair: a column-major square, with zeros above the diagonal.
  std::vector<double> products;
};

struct Moments {
  // Cuts `inputs` into segments of at most `widest`.
  Moments(int inputs, int widest);

  // Counts `vectors`, each of which starts `stride` after the last, `times`
  // over.
  void Add(const float* vectors, int count, size_t stride, int times = 1);

  // Of one input, on average.
  double MeanSquare() const;

  int cols;
  int64_t samples = 0;
  std::vector<Segment> segments;
};

// The mean square of a layer's outputs, summed over them, on such inputs.
double OutputPower(const Linear& layer, const Moments& inputs);

// The same for the difference between two layers' outputs.
double ErrorPower(const Linear& exact, const Linear& approximate,
                  const Moments& inputs);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_MOMENTS_H_
