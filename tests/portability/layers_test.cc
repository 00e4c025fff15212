// What the layer API promises is bit-identical, but for fixed16 products: those
// are held to an exact oracle on every architecture.

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/layers/gru_gates.h"
#include "sparse_matmul/numerics/cache_aligned_vector.h"
#include "sparse_matmul/numerics/fixed_types.h"
#include "tests/layers/model/test_models.h"
#include "tests/portability/recording.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::CacheAlignedVector;
using csrblocksparse::fixed16;
using csrblocksparse::fixed32;

// Uniform in [-limit, limit].
template <typename T>
std::vector<T> Numbers(size_t count, unsigned seed, float limit) {
  std::vector<T> numbers;
  for (const float x : RandomFloats(count, seed))
    numbers.emplace_back(x * limit);
  return numbers;
}

template <typename State, typename Input>
void ExpectSameGates(const std::string& name) {
  constexpr int kUnits = 1003;
  const auto recurrent = Numbers<Input>(size_t{3} * kUnits, 1, 12);
  const auto input = Numbers<Input>(size_t{3} * kUnits, 2, 12);
  ExpectSameBitsEverywhere(name, [&] {
    auto state = Numbers<State>(kUnits, 3, 1);
    csrblocksparse::GruGates<State, Input>().GruWithARInput(
        0, kUnits, kUnits, recurrent.data(), input.data(), state.data());
    return std::vector<float>(state.begin(), state.end());
  });
}

TEST(PortableLayersTest, GruGates) {
  ExpectSameGates<float, float>("float");
  ExpectSameGates<float, fixed32<8>>("fixed_terms");
  ExpectSameGates<fixed16<0>, float>("fixed_state");  // It saturates at one.
  ExpectSameGates<fixed16<2>, fixed32<8>>("fixed");
}

TEST(PortableLayersTest, ScalarSample) {
  const CacheAlignedVector<float> logits(Numbers<float>(256, 1, 4));
  ExpectSameBitsEverywhere("draws", [&] {
    CacheAlignedVector<float> scratch(logits.size());
    std::minstd_rand generator;  // NOLINT(cert-msc*): the same draws each time.
    std::vector<float> draws(200);
    for (float& draw : draws) {
      draw =
          static_cast<float>(logits.ScalarSample(0.8F, &generator, &scratch));
    }
    return draws;
  });
}

}  // namespace
}  // namespace sparse_matmul::internal
