// The kernels of one ISA. Nothing outside numerics/kernels knows which it has.
//
// Kernels keep no state, need no alignment of the caller's buffers and touch no
// byte outside them. Only kernels for float weights may differ
// between ISAs.

#ifndef NUMERICS_KERNELS_KERNEL_TABLE_H_
#define NUMERICS_KERNELS_KERNEL_TABLE_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "numerics/functions.h"
#include "numerics/kernels/panel_costs.h"
#include "numerics/kernels/stack_operands.h"
#include "numerics/kernels/tiles.h"
#include "sparse_matmul/internal/gates.h"
#include "sparse_matmul/internal/number_format.h"

namespace sparse_matmul::internal {

// The most columns of input whose sums a kernel keeps in registers.
inline constexpr int kMaxBatch = 5;

// The most columns of input that can each have a scale.
inline constexpr int kMaxColumns = 8;

// output[row] = finish(initial[slot] + weights[row] . input), for the rows of
// some strips and each column of a batch. Strides count elements between
// columns. `output` overlaps neither of the others.
struct ProductOperands {
  // float; int16_t for fixed16 and int8x16 weights; bytes from
  // `quantize_bytes` for int8.
  const void* input = nullptr;
  ptrdiff_t input_stride = 0;
  // float, or int32_t for fixed16 weights, whose sums wrap modulo 2^32. It is
  // by slot so that it is read in order, and is the same for every column.
  const void* initial = nullptr;

  void* output = nullptr;
  ptrdiff_t output_stride = 0;
  // Float weights give only kFloat32. Fixed16 ones give their sums as kFixed32,
  // or kFixed16 by dividing them by 2^shift as `Rescale` does.
  ElementType output_type = ElementType::kFloat32;
  int shift = 0;
  bool relu = false;
  // For fixed16 weights, in place of the shift. If it is set, `initial` and the
  // output are float, and the product is multiplied by
  // (row_scales[slot] * column_scales[column]) before `initial` is added.
  // int8 and int8x16 weights need it.
  const float* row_scales = nullptr;
  const float* column_scales = nullptr;  // Needed with `row_scales`.
};

// Computes a fixed number of columns, from `first_column` on. A column has the
// same bits whatever that number is.
using ProductKernel = void (*)(const Strips&, const ProductOperands&,
                               int first_column);

// Without dot-product instructions, x86 multiplies the weights in each even
// column of a tile and the next by inputs of up to 255, and adds the two
// products in 16 bits.
inline constexpr int kMaxPairSum = 128;

// The kernels for one type of weight and one tile format. All are null unless
// `HasFormat`. Any of int8x16's may be null, and such tiles are then packed as
// fixed16. Those for windows are null where shuffles are slow. See also
// `KernelTable::few_registers`.
struct ProductKernels {
  int max_batch = 0;  // Zero in an ISA that has only `large` kernels.
  // With 16-bit indices, by batch size less one. Null past `max_batch`.
  std::array<ProductKernel, kMaxBatch> by_batch{};
  // With 32-bit indices, for one column.
  ProductKernel large = nullptr;
  // If set, no pair of int8 weights may add up to more than `kMaxPairSum`.
  bool pairs_saturate = false;
  // For `WeightSlot`, if these kernels want another order than the layout's.
  int group_cols = 0;
};

using ProductTable = std::array<ProductKernels, kTileFormats>;

using ProductTables = std::array<ProductTable, kWeightTypeCount>;

// `out` may be `in`.
using UnaryKernel = void (*)(const float* in, int count, float alpha,
                             float beta, float* out);

struct BinaryOperand {
  const float* values = nullptr;
  bool lone = false;  // Whether one value stands for a whole row.
  int stride = 0;     // From one row to the next.
};

// Some rows of a result, each of `count` floats.
struct Extent {
  int count = 0;
  int rows = 1;
  ptrdiff_t stride = 0;
};

// `out` may be either operand.
using BinaryKernel = void (*)(BinaryOperand a, BinaryOperand b, Extent extent,
                              float* out);

using CopyKernel = void (*)(BinaryOperand from, Extent extent, float* out);

// Reduces `count` consecutive runs, each of length `run`.
using ReduceKernel = void (*)(const float* in, int run, int count, float* out);

// A cell's terms for one gate after another.
struct GateTerms {
  const float* values = nullptr;
  ptrdiff_t stride = 0;  // From one gate to the next.
};

// Some adjacent units of a GruCell or LstmCell. The outputs overlap nothing.
struct CellOperands {
  int units = 0;
  GateTerms x;
  GateTerms h;
  GateTerms addend;              // Added to `x` first, unless it is null.
  const float* state = nullptr;  // A GRU's state, or an LSTM's cell.
  float* hidden = nullptr;
  float* new_cell = nullptr;  // For an LSTM.
  // Each of the above holds this many whole cells' worth, end to end. A fused
  // cell takes only one.
  int sequences = 1;
};

using CellKernel = void (*)(const CellOperands& operands);

struct CellKernels {
  CellKernel gru;
  CellKernel lstm;
};

// A fused cell takes this many columns at a time.
inline constexpr int kFusedCellCols = 4;

// Up to a vector of units of a fused cell, and the columns that they read. From
// `offset` on they have these, each as a vector for one gate after another:
// the weights of each word of input; for int8, what cancels the inputs' offset;
// for any integers, the rows' scales; the bias; and each thin column. The last
// three are float.
struct CellGroup {
  int first_unit = 0;
  int units = 0;
  int first_col = 0;
  int cols = 0;  // A multiple of kFusedCellCols.
  ptrdiff_t offset = 0;
};

// A cell that computes its h terms itself. Its x terms are those of `cell`, if
// any, plus each thin column times its input, and then the addend.
struct FusedCellOperands {
  CellOperands cell;
  const CellGroup* first_group = nullptr;
  int groups = 0;
  int direction = 1;  // Or -1.
  const uint8_t* weights = nullptr;
  const void* input = nullptr;  // As in ProductOperands.
  float input_scale = 1;        // For integer weights.
  const float* thin_inputs = nullptr;
  int thin_cols = 0;
};

using FusedCellKernel = void (*)(const FusedCellOperands& operands);

struct FusedCellKernels {
  FusedCellKernel gru = nullptr;
  FusedCellKernel lstm = nullptr;
  int units = 0;  // In a group.
};

// By the ElementType of the weights. Those of int8 take no pair of weights that
// adds up to more than `kMaxPairSum`.
using FusedCellTable = std::array<FusedCellKernels, kWeightTypeCount>;

// A vector at each of several steps.
template <typename Float>
struct BySteps {
  Float* at(ptrdiff_t step) const { return first + step * stride; }

  Float* first = nullptr;
  ptrdiff_t stride = 0;
};

// A whole float32 cell, at some steps in turn.
struct SmallCellOperands {
  int steps = 1;
  int units = 0;
  // A column holds each gate in turn, filled up to the kernel's units. The x
  // terms' bias comes first, then `thin_cols` columns, the h terms' bias, and
  // their `cols` columns.
  const float* weights = nullptr;
  int thin_cols = 0;
  int cols = 0;
  BySteps<const float> thin_inputs;
  BySteps<const float> input;
  std::array<BySteps<const float>, 2> terms;  // Added to the x terms, if set.
  BySteps<const float> state;
  BySteps<float> hidden;
  BySteps<float> new_cell;
};

struct SmallCellKernel {
  // It takes no more, and no fewer than would leave a vector empty.
  int units = 0;
  void (*gru)(const SmallCellOperands& operands) = nullptr;
  void (*lstm)(const SmallCellOperands& operands) = nullptr;
};

// Some positions of the Depthwise operation. Their windows may overlap.
struct DepthwiseOperands {
  const float* input = nullptr;
  ptrdiff_t stride = 0;  // From one window to the next.
  int positions = 0;
  const float* weights = nullptr;
  const float* bias = nullptr;
  int taps = 0;
  int channels = 0;
  float* output = nullptr;
};

// Some rows of a dense matrix, times any number of columns, with the results
// that ProductOperands describes for float output.
//
// The weights are the steps along the rows in turn, and a step has each row's
// `step_cols` weights. Zeros fill its last vector, and that of the bias and the
// scales.
struct PanelOperands {
  const void* input = nullptr;
  ptrdiff_t input_stride = 0;
  int columns = 0;
  const float* column_scales = nullptr;
  float* output = nullptr;
  ptrdiff_t output_stride = 0;
  bool relu = false;

  const void* weights = nullptr;
  int rows = 0;
  int steps = 0;
  int step_cols = 1;  // A word of inputs, or two floats where `pairs` allows.
  const float* bias = nullptr;
  const float* row_scales = nullptr;
  const int32_t* corrections = nullptr;  // For int8, as in Strips.
};

struct PanelKernel {
  // Null in an ISA whose `products` are as fast.
  void (*run)(const PanelOperands& operands) = nullptr;
  int words = 0;         // In a vector.
  int most_vectors = 0;  // In a step.
  // Whether a step may be one or three vectors of two floats a row.
  bool pairs = false;
};

struct KernelTable {
  const char* name;

  ProductTables products;
  // What `quantize_bytes` adds to each input, modulo 256.
  int int8_offset;
  // If so, there are no products for k64x4 or float16, which become k32x4 twice
  // and float32.
  bool few_registers;
  // Whether fused cells take fixed16 weights by columns, and not by words.
  bool cells_by_column;
  // 2:4 tiles save bytes and cost instructions. They are the faster choice for
  // a matrix that takes at least this much when dense.
  size_t least_two_four_bytes;

  std::array<UnaryKernel, kUnaryFunctions> unary;
  std::array<BinaryKernel, kBinaryFunctions> binary;
  std::array<ReduceKernel, kReductions> reduce;

  CopyKernel copy;

  // out = condition > 0 ? yes : no.
  void (*where)(BinaryOperand condition, BinaryOperand yes, BinaryOperand no,
                int count, float* out);

  GateKernel gru_gates;  // In place, on any number type.
  CellKernels cells;
  CellKernels fma_cells;  // Faster, for models with float weights.

  // Each row of `out` is the bias, plus each of its `width` inputs times its
  // column, in turn. Columns are as long as a row, and lie end to end.
  void (*add_columns)(const float* columns, int width, const float* bias,
                      BinaryOperand inputs, Extent extent, float* out);

  // sums += a * b.
  void (*add_products)(const float* a, const float* b, int count, float* sums);

  // out = a b, all row-major.
  void (*contract)(const float* a, const float* b, int rows, int depth,
                   int cols, float* out);
  void (*depthwise)(const DepthwiseOperands& operands);

  // The Sample operation, for `count` runs. `scratch` is as long as `logits`.
  void (*sample)(const float* logits, const float* uniforms, int run, int count,
                 float* scratch, float* out);

  // The largest magnitude, which is not finite if any value is not.
  float (*max_magnitude)(const float* values, int count);

  // out = (values - offsets) * scales, where `offsets` may be null. Returns
  // `max_magnitude` of that. It writes whole vectors, as the next does.
  float (*even_out)(const float* values, const float* offsets,
                    const float* scales, int count, float* out);

  // out = values * scale, rounded to nearest even. The results must fit. It
  // writes whole vectors, so `out` needs room for `count` rounded up to 16.
  void (*quantize)(const float* values, int count, float scale, int16_t* out);
  // The same for int8, whose results lie in [-127, 127] before their offset.
  void (*quantize_bytes)(const float* values, int count, float scale,
                         uint8_t* out);
  // `high` is as from `quantize`. `low` is what that rounded off, times
  // `low_scale`, and rounded in turn.
  void (*quantize_halves)(const float* values, int count, float scale,
                          float low_scale, int16_t* high, int16_t* low);

  // For each row of `inputs`, which has `extent.count`, one float of `out`: its
  // product with float weights, plus the bias.
  void (*dot)(const float* weights, float bias, BinaryOperand inputs,
              Extent extent, float* out);

  // Whether these rows hold no NaN or infinity.
  bool (*is_finite)(const float* values, Extent extent);

  StackKernels stack;
  // From the smallest up. The last may be null.
  std::array<SmallCellKernel, 4> small_cells;
  FusedCellTable
      fused_cells;  // Those of int8, int8x16 and float16 may be null.

  // By the ElementType of the weights. That of int8 takes any pair.
  std::array<PanelKernel, kWeightTypeCount> panels = {};
  FusedCellTable wide_cells = {};  // With more units in a group, or null.

  // What int8x16's products add to each input, if they multiply by each of its
  // bytes apart. They are then faster than fixed16's, and not only smaller.
  int int8x16_offset = 0;

  PanelCosts panel_costs = kX86PanelCosts;
  // Whether a batch has room for the sums of a whole panel.
  bool wide_panels = false;

  bool splits_int8x16_inputs() const { return int8x16_offset != 0; }

  // What the products for `weights` add to each input.
  int InputOffset(ElementType weights) const {
    return weights == ElementType::kInt8      ? int8_offset
           : weights == ElementType::kInt8x16 ? int8x16_offset
                                              : 0;
  }
};

// The table that sparse_matmul/isa.h describes as active.
absl::StatusOr<const KernelTable*> ActiveKernels();

// As `ForceIsa`, for a table that need not be listed. It must not be destroyed.
void ForceKernels(const KernelTable& table);

// For interfaces that cannot report an error: aborts with the message.
const KernelTable& ActiveKernelsOrDie();

// Each ISA's folder defines one. Call it only if the CPU has that ISA.
const KernelTable& ScalarKernels();
const KernelTable& Avx2Kernels();
const KernelTable& Avx512Kernels();
const KernelTable& Avx512VnniKernels();
const KernelTable& NeonKernels();
const KernelTable& NeonDotKernels();
const KernelTable& Armv7Kernels();
const KernelTable& Simd128Kernels();

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_KERNEL_TABLE_H_
