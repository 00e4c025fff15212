// Lyra's trained layers against a float64 product of their unrounded weights.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <limits>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/layers/loaders.h"
#include "tests/support/generators.h"
#include "tests/support/isas.h"
#include "tests/support/oracle.h"
#include "tests/support/shared_data.h"
#include "tests/support/status_matchers.h"

namespace csrblocksparse::test {
namespace {

using sparse_matmul::internal::IsOk;

constexpr int kColumns = 4;

// A layer's files, some inputs, and the outputs that they should give.
struct Reference {
  std::string prefix;
  double largest_weight = 0;
  double largest_sum = 0;  // For any inputs in [-1, 1].
  std::vector<double> inputs;
  std::vector<double> outputs;
};

std::vector<float> ReadFloats(const std::string& path) {
  std::vector<float> values;
  EXPECT_THAT(ReadArrayFromFile(path, &values), IsOk());
  return values;
}

Reference MakeReference(const std::string& prefix) {
  const std::vector<float> weights = ReadFloats(prefix + "weights.raw.gz");
  const std::vector<float> mask = ReadFloats(prefix + "mask.raw.gz");
  const std::vector<float> bias = ReadFloats(prefix + "bias.raw.gz");
  const size_t rows = bias.size();
  const size_t cols = weights.size() / std::max<size_t>(rows, 1);
  const DenseLayer dense = {{static_cast<int>(rows),
                             static_cast<int>(cols),
                             {mask.begin(), mask.end()}},
                            {weights.begin(), weights.end()},
                            {bias.begin(), bias.end()}};

  Reference reference;
  reference.prefix = prefix;
  for (size_t row = 0; row < rows; ++row) {
    double sum = std::abs(dense.bias[row]);
    for (size_t cell = row * cols; cell < (row + 1) * cols; ++cell) {
      const double weight = std::abs(weights[cell] * mask[cell]);
      reference.largest_weight = std::max(reference.largest_weight, weight);
      sum += weight;
    }
    reference.largest_sum = std::max(reference.largest_sum, sum);
  }
  Random random;
  reference.inputs = RandomValues(cols * kColumns, kFloat32, random);
  for (size_t column = 0; column < kColumns; ++column) {
    const std::vector<double> product =
        Float64Product(dense, &reference.inputs[column * cols]);
    reference.outputs.insert(reference.outputs.end(), product.begin(),
                             product.end());
  }
  return reference;
}

double Decibels(const std::vector<double>& expected, const float* actual) {
  double signal = 0;
  double noise = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    signal += expected[i] * expected[i];
    noise += std::pow(actual[i] - expected[i], 2);
  }
  return 10 * std::log10(signal / noise);
}

// The signal-to-noise ratio on the worst ISA, or zero if the layer won't load.
template <typename Weight, typename Rhs>
double Snr(const Reference& reference) {
  SparseLinearLayer<Weight, Rhs> layer;
  const absl::Status status = LoadSparseLayer(reference.prefix, true, &layer);
  EXPECT_THAT(status, IsOk());
  if (!status.ok()) return 0;
  const FatCacheAlignedVector<Rhs> rhs(reference.inputs, layer.cols());
  double worst = std::numeric_limits<double>::infinity();
  ForEachIsa([&] {
    FatCacheAlignedVector<float> out(layer.rows(), kColumns);
    layer.PrepareForThreads(1);
    layer.SpMM_bias(rhs, &out);
    const double snr = Decibels(reference.outputs, out.data());
    worst = std::isnan(snr) ? 0 : std::min(worst, snr);
  });
  return worst;
}

// Uses the least exponent at which no weight saturates and no sum can wrap.
// The inputs give up five bits as headroom for the sums, which limits the ratio
// to 66 dB: some rows add up to a hundred times the largest weight.
template <int kExponent = 0>
double FixedSnr(const Reference& reference) {
  using Weight = fixed16<kExponent>;
  using Rhs = fixed16<5>;
  using Sum = typename TypeOfProduct<Weight, Rhs>::type;
  if constexpr (kExponent < 15) {
    if (reference.largest_weight >= (1 << kExponent) ||
        reference.largest_sum >= (1 << Sum::kExponentBits)) {
      return FixedSnr<kExponent + 1>(reference);
    }
  }
  return Snr<Weight, Rhs>(reference);
}

TEST(TrainedLayersTest, ReachOneHundredDecibelsInFloatAndFiftyInFixed16) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::vector<std::string> prefixes =
      sparse_matmul::internal::SharedLyraPrefixes();
  ASSERT_FALSE(prefixes.empty());
  for (const std::string& prefix : prefixes) {
    SCOPED_TRACE(prefix);
    const Reference reference = MakeReference(prefix);
    const double float_snr = Snr<float, float>(reference);
    const double fixed_snr = FixedSnr(reference);
    EXPECT_GE(float_snr, 100);
    EXPECT_GE(fixed_snr, 50);
    std::cout << prefix.substr(prefix.rfind('/') + 1) << ": float " << float_snr
              << " dB, fixed16 " << fixed_snr << " dB\n";
  }
}

}  // namespace
}  // namespace csrblocksparse::test
