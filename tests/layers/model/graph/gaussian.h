// Normal values, which are the same for the same count.

#ifndef TESTS_LAYERS_MODEL_GRAPH_GAUSSIAN_H_
#define TESTS_LAYERS_MODEL_GRAPH_GAUSSIAN_H_

#include <cstddef>
#include <random>
#include <vector>

namespace sparse_matmul::internal {

inline std::vector<float> Gaussian(size_t count, float deviation = 1) {
  std::mt19937 random(count);
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

}  // namespace sparse_matmul::internal

#endif  // TESTS_LAYERS_MODEL_GRAPH_GAUSSIAN_H_
