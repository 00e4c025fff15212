// Every product kernel, reached by packing a matrix in each tile format in turn
// whether or not the tiler would choose it.

#include "layers/packed_rows.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <numeric>
#include <vector>

#include "absl/base/casts.h"
#include "gtest/gtest.h"
#include "layers/tiling.h"
#include "layers/windows.h"
#include "numerics/kernels/kernel_table.h"
#include "numerics/kernels/tiles.h"
#include "sparse_matmul/internal/block_csr.h"
#include "tests/support/generators.h"
#include "tests/support/guarded_array.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

namespace test = csrblocksparse::test;

// Gives a number for each row and column.
using Numbers = std::function<float(int row, int col)>;

// A matrix in tiles of one format, and kMaxColumns columns to multiply it by.
struct Case {
  ElementType type;
  TileFormat format;
  int rows;
  int cols;
  std::vector<Lane> lanes;
  std::vector<float> weights;  // Row-major, as the type holds them.
  std::vector<float> inputs;   // Column-major.
  std::vector<float> bias;
  std::vector<float> row_scales;  // These two count only for integers.
  std::vector<float> column_scales;
};

std::vector<float> Fill(int rows, int cols, const Numbers& numbers) {
  std::vector<float> values;
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) values.push_back(numbers(row, col));
  }
  return values;
}

// Whole numbers up to `limit`, or fractions up to one if that is zero.
Numbers Uniform(test::Random& random, int limit = 0) {
  return [&random, limit](int /*row*/, int /*col*/) {
    return static_cast<float>(limit > 0 ? random.Between(-limit, limit)
                                        : 2 * random.Fraction() - 1);
  };
}

std::vector<uint8_t> Encode(const std::vector<float>& values,
                            ElementType type) {
  std::vector<uint8_t> bytes(values.size() * SizeOf(type));
  FromFloats(values.data(), values.size(), {type}, bytes.data());
  return bytes;
}

// Each lane keeps its own share of the tiles, from `least_density` up.
Case MakeCase(ElementType type, TileFormat format, int rows, int cols,
              double least_density, const Numbers& weights,
              const Numbers& inputs) {
  test::Random random;
  Case c{type,
         format,
         rows,
         cols,
         {},
         Fill(rows, cols, weights),
         Fill(kMaxColumns, cols, inputs),
         Fill(rows, 1, Uniform(random)),
         Fill(rows, 1, Uniform(random)),
         Fill(kMaxColumns, 1, Uniform(random))};
  const TileLayout layout = LayoutOf(format, type);
  for (int top = 0; top < rows; top += layout.height) {
    Lane& lane = c.lanes.emplace_back(Lane{format, top, {}});
    const double density = std::max(random.Fraction(), least_density);
    for (int col = 0; col < cols; ++col) {
      const int tile = col / layout.width;
      if (col % layout.width == 0 && random.Chance(density)) {
        lane.tiles.push_back(tile);
      }
      if (!lane.tiles.empty() && lane.tiles.back() == tile) continue;
      for (int row = top; row < top + layout.height; ++row) {
        c.weights[row * cols + col] = 0;
      }
    }
  }
  ToFloats({type}, Encode(c.weights, type).data(), c.weights.size(),
           c.weights.data());
  return c;
}

Case RandomCase(ElementType type, TileFormat format, int cols) {
  test::Random random(cols);
  const int limit = !IsInteger(type) ? 0 : SizeOf(type) == 1 ? 127 : 5000;
  // Leaves the last strip short of lanes.
  const int rows = 11 * LayoutOf(format, type).height;
  return MakeCase(
      type, format, rows, cols, 0, Uniform(random, limit),
      Uniform(random, type == ElementType::kInt8x16 ? 32767 : limit));
}

// Leaves two weights in each four, in every way, and fewer here and there.
Case ThinnedToTwoFour(Case c) {
  test::Random random;
  for (int row = 0; row < c.rows; ++row) {
    for (int first = 0; first < c.cols; first += 4) {
      const int a = first + random.Between(0, 3);
      const int b = first + random.Between(0, 3);
      for (int col = first; col < std::min(first + 4, c.cols); ++col) {
        if (col != a && col != b) c.weights[row * c.cols + col] = 0;
      }
    }
  }
  return c;
}

// Each row keeps its own share of single weights.
Case Scattered(Case c) {
  test::Random random;
  for (int row = 0; row < c.rows; ++row) {
    const double density = random.Fraction() * random.Fraction();
    for (int col = 0; col < c.cols; ++col) {
      if (!random.Chance(density)) c.weights[row * c.cols + col] = 0;
    }
  }
  return c;
}

// Only windows are missing from some ISAs with nothing in their place.
void OnEachIsa(const Case& c, const std::function<void(const Case&)>& check) {
  test::ForEachIsa([&] {
    const TilingHints hints = TilingHintsFor(ActiveKernelsOrDie(), c.type);
    if (!IsWindow(c.format) ||
        (c.format == TileFormat::kWindow ? hints.windows : hints.wide_windows))
      check(c);
  });
}

// A case packed for the active ISA.
class Runner {
 public:
  explicit Runner(const Case& c,
                  const KernelTable& kernels = ActiveKernelsOrDie())
      : case_(c) {
    const std::vector<uint8_t> values = Encode(c.weights, c.type);
    const std::vector<uint8_t> all(c.weights.size(), 1);
    const BlockCsr matrix =
        ToBlockCsr({c.type, c.rows, c.cols, values.data(), all}, {1, 4});
    std::vector<Lane> lanes = c.lanes;
    for (Lane& lane : lanes) {
      if (IsWindow(lane.format))
        lane.tiles = WindowsOver(matrix, lane.format, lane.first_row);
    }
    packed_ = PackedRows(matrix, {0, c.rows}, lanes, kernels);
    const size_t count = c.inputs.size();
    if (c.type == ElementType::kInt8) {
      inputs_.resize(count + kWordsInVector);
      ActiveKernelsOrDie().quantize_bytes(
          c.inputs.data(), static_cast<int>(count), 1, inputs_.data());
      inputs_.resize(count);
    } else {
      inputs_ = Encode(c.inputs, IsInteger(c.type) ? ElementType::kFixed16
                                                   : ElementType::kFloat32);
    }
  }

  // The bits of the outputs. The inputs and outputs end at guard pages.
  std::vector<uint32_t> Multiply(int first, int columns) const {
    const size_t column_bytes = inputs_.size() / kMaxColumns;
    const size_t words = (columns * column_bytes + 3) / 4;
    const test::GuardedArray guarded(test::kFloat32, words,
                                     test::Placement::kBeforeGuard);
    uint8_t* input =
        guarded.data<uint8_t>() + 4 * words - columns * column_bytes;
    std::copy_n(&inputs_[first * column_bytes], columns * column_bytes, input);
    const size_t count = static_cast<size_t>(columns) * case_.rows;
    const test::GuardedArray output(test::kFloat32, count,
                                    test::Placement::kBeforeGuard);
    const auto bias = packed_.BySlot(case_.bias);
    const auto row_scales = packed_.BySlot(case_.row_scales);

    ProductOperands operands;
    operands.input = input;
    operands.input_stride = case_.cols;
    operands.initial = bias.data();
    operands.output = output.data<float>();
    operands.output_stride = case_.rows;
    if (IsInteger(case_.type)) operands.row_scales = row_scales.data();
    operands.column_scales = &case_.column_scales[first];
    packed_.Multiply(operands, columns, Sweep::kForwards);
    std::vector<uint32_t> bits(count);
    std::transform(output.data<float>(), output.data<float>() + count,
                   bits.begin(),
                   [](float value) { return absl::bit_cast<uint32_t>(value); });
    return bits;
  }

 private:
  const Case& case_;
  PackedRows packed_;
  std::vector<uint8_t> inputs_;
};

template <typename Sum>
Sum Dot(const Case& c, size_t row, size_t column) {
  Sum sum = 0;
  for (size_t col = 0; col < static_cast<size_t>(c.cols); ++col) {
    sum += static_cast<Sum>(c.weights[row * c.cols + col]) *
           static_cast<Sum>(c.inputs[column * c.cols + col]);
  }
  return sum;
}

// Integers must be exact up to the one rounding of each float operation.
void ExpectRight(const Case& c, int columns = kMaxColumns) {
  const std::vector<uint32_t> bits = Runner(c).Multiply(0, columns);
  for (size_t i = 0; i < bits.size(); ++i) {
    const size_t row = i % c.rows;
    const size_t column = i / c.rows;
    const auto actual = absl::bit_cast<float>(bits[i]);
    if (IsInteger(c.type)) {
      const auto sum = static_cast<float>(Dot<int64_t>(c, row, column));
      const float scale = c.row_scales[row] * c.column_scales[column];
      ASSERT_EQ(actual, sum * scale + c.bias[row]) << row << ", " << column;
    } else {
      ASSERT_NEAR(actual, Dot<double>(c, row, column) + c.bias[row], 1e-5)
          << row << ", " << column;
    }
  }
}

void ForEachFormat(ElementType type,
                   const std::function<void(TileFormat format)>& check) {
  SCOPED_TRACE(NameOf(type));
  for (int format = 0; format < kTileFormats; ++format) {
    SCOPED_TRACE(testing::Message() << "tile format " << format);
    if (HasFormat(type, static_cast<TileFormat>(format))) {
      check(static_cast<TileFormat>(format));
    }
  }
}

void ForEachKernel(int cols, const std::function<void(const Case&)>& check) {
  for (const ElementType type :
       {ElementType::kFloat32, ElementType::kBfloat16, ElementType::kFloat16,
        ElementType::kFixed16, ElementType::kInt8, ElementType::kInt8x16}) {
    ForEachFormat(type, [&](TileFormat format) {
      if (cols < LayoutOf(format, type).width) return;
      const Case c = RandomCase(type, format, cols);
      OnEachIsa(c, check);
      if (format == TileFormat::k2of4) OnEachIsa(ThinnedToTwoFour(c), check);
      if (IsWindow(format)) OnEachIsa(Scattered(c), check);
    });
  }
}

TEST(PackedRowsTest, EveryKernelMatchesTheOracle) {
  for (const int cols : {16, 17, 18, 32, 33, 75}) {
    ForEachKernel(cols, [](const Case& c) { ExpectRight(c); });
  }
}

TEST(PackedRowsTest, AColumnHasTheSameBitsInABatchOfAnySize) {
  ForEachKernel(75, [](const Case& c) {
    const Runner runner(c);
    std::vector<uint32_t> singles;
    for (int columns = 1; columns <= kMaxColumns; ++columns) {
      const std::vector<uint32_t> single = runner.Multiply(columns - 1, 1);
      singles.insert(singles.end(), single.begin(), single.end());
      ASSERT_EQ(runner.Multiply(0, columns), singles) << columns << " columns";
    }
  });
}

// A worker's share of a tall matrix may need only 16-bit indices.
TEST(PackedRowsTest, TheSizeOfIndicesChangesNoBit) {
  ForEachKernel(75, [](const Case& c) {
    KernelTable only_large = ActiveKernelsOrDie();
    for (ProductTable& products : only_large.products) {
      for (ProductKernels& kernels : products) kernels.max_batch = 0;
    }
    ASSERT_EQ(Runner(c, only_large).Multiply(0, 1), Runner(c).Multiply(0, 1));
  });
}

// The lowest three bits of the row or column choose the signs of each pair.
float Extreme(int line, int col) {
  return (line >> (col % 2) ^ (line >> 2 & col >> 1)) % 2 == 0 ? 127 : -127;
}

TEST(PackedRowsTest, Int8IsExactAtTheExtremes) {
  // Pairs that add up to just under, to and just over what 16 bits allow.
  const Numbers borderline = [](int row, int col) {
    const int weight = col % 2 == 0 ? 64 : 63 + row % 3;
    return static_cast<float>(row % 2 == 0 ? weight : -weight);
  };
  ForEachFormat(ElementType::kInt8, [&](TileFormat format) {
    for (const Numbers& weights : {Numbers(Extreme), borderline}) {
      const Case c = MakeCase(ElementType::kInt8, format, kTallestTile, 67, 1,
                              weights, Extreme);
      OnEachIsa(c, [](const Case& same) { ExpectRight(same); });
    }
  });
}

// Each byte of an input takes its least and its greatest value, signed or not.
TEST(PackedRowsTest, Int8x16IsExactAtTheExtremes) {
  const Numbers weights = [](int row, int col) {
    return Extreme(row, col) < 0 ? -128.0F : 127.0F;
  };
  const Numbers inputs = [](int column, int col) {
    constexpr float kEdges[] = {-32767, -32640, -129, -128,  -1,   0,
                                127,    128,    255,  32640, 32767};
    return kEdges[(column + col) % std::size(kEdges)];
  };
  ForEachFormat(ElementType::kInt8x16, [&](TileFormat format) {
    const Case c = MakeCase(ElementType::kInt8x16, format, kTallestTile, 67, 1,
                            weights, inputs);
    OnEachIsa(c, [](const Case& same) { ExpectRight(same); });
  });
}

TEST(PackedRowsTest, Int8x16MixesItsOwnTilesWithWidenedOnes) {
  test::Random random;
  Case c = MakeCase(ElementType::kInt8x16, TileFormat::k16x4, 48, 20, 1,
                    Uniform(random, 127), Uniform(random, 32767));
  c.lanes[0] = {TileFormat::k16x1, 0, std::vector<int>(c.cols)};
  std::iota(c.lanes[0].tiles.begin(), c.lanes[0].tiles.end(), 0);
  c.lanes[1].format = TileFormat::k8x4;
  c.lanes.push_back({TileFormat::k8x4, 24, c.lanes[1].tiles});
  test::ForEachIsa([&] { ExpectRight(c); });
}

TEST(PackedRowsTest, Int8x16ReachesPastSixteenBitIndices) {
  test::Random random;
  const Case c = MakeCase(ElementType::kInt8x16, TileFormat::k8x4, 8, 65545, 1,
                          Uniform(random, 127), Uniform(random, 1000));
  test::ForEachIsa([&] { ExpectRight(c, 2); });
}

// The first is the most that 16-bit indices reach. The second is the most whose
// sum fits in int32, which it does not while the inputs are offset.
TEST(PackedRowsTest, Int8IsExactOnTheLongestRows) {
  for (const int cols : {65535, 133144}) {
    const Case c = MakeCase(ElementType::kInt8, TileFormat::k8x4, 8, cols, 1,
                            Extreme, Extreme);
    test::ForEachIsa([&] { ExpectRight(c, 2); });
  }
}

TEST(PackedRowsTest, TwoFourTilesReachPastSixteenBitIndices) {
  test::Random random;
  const Case c = ThinnedToTwoFour(
      MakeCase(ElementType::kFixed16, TileFormat::k2of4, 32, 65545, 0.05,
               Uniform(random, 100), Uniform(random, 100)));
  test::ForEachIsa([&] { ExpectRight(c, 2); });
}

// A full row takes a window for each two weights, and so many steps.
TEST(PackedRowsTest, WindowsReachPastSixteenBitIndices) {
  test::Random random;
  for (const auto format : {TileFormat::kWindow, TileFormat::kWideWindow}) {
    for (const int cols : {65535, 65545}) {
      OnEachIsa(MakeCase(ElementType::kFixed16, format, 16, cols, 1,
                         Uniform(random, 100), Uniform(random, 100)),
                [](const Case& c) { ExpectRight(c, 2); });
    }
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
