// Quantised operators, of ONNX and of ONNX Runtime. Each is a float one between
// `Dequantize` and `Quantize`.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/product.h"
#include "tools/import/front/layers/quantisation.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/tensor_reader.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

constexpr BinaryFunction kMultiply = BinaryFunction::kMultiply;
constexpr IntegerType kUint8 = {8, false};

// Inputs `scale` and the one after it.
Quantisation TermsAt(const Call& call, size_t scale, int64_t axis) {
  return {call.optional(scale), call.optional(scale + 1), axis};
}

// Input `i`, which its scale and zero point follow.
absl::StatusOr<Tensor> RealAt(const Call& call, size_t i, int64_t axis = -1) {
  if (!call.has(i) || !call.has(i + 1))
    return Invalid("input ", i, " or its scale is missing");
  return Dequantize(call.context, call.input(i), TermsAt(call, i + 1, axis));
}

// Runs ONNX's float operator, and quantises its result with inputs `scale` and
// the next, if they are given.
absl::Status YieldAs(const char* type, Call& call,
                     const std::vector<Tensor>& operands, size_t scale) {
  LayerInputs inputs;
  for (const Tensor& operand : operands) inputs.push_back(&operand);
  SM_ASSIGN_OR_RETURN(const auto outputs, RunAs(type, call, inputs));
  if (!call.has(scale)) return call.Yield(outputs[0]);
  const Tensor& typed = call.input(call.has(scale + 1) ? scale + 1 : 0);
  if (typed.integer_type.is_boolean())
    return Invalid("it needs the zero point of its result");
  return call.Yield(Quantize(call.context, outputs[0], TermsAt(call, scale, -1),
                             typed.integer_type));
}

Quantisation ReadTerms(const Call& call) {
  Quantisation how = TermsAt(call, 1, call.node.Integer("axis", 1));
  how.block = call.node.Integer("block_size", 0);
  return how;
}

absl::Status RunQuantizeLinear(Call& call) {
  const int64_t named = call.node.Integer("output_dtype", 0);
  if (call.has(2) ? !call.input(2).integral
                  : named != 0 && KindOfType(named) != NumberKind::kInteger)
    return Invalid("it only quantises to integers");
  const IntegerType type = call.has(2)  ? call.input(2).integer_type
                           : named != 0 ? IntegerTypeOf(named)
                                        : kUint8;
  return call.Yield(
      Quantize(call.context, call.input(0), ReadTerms(call), type));
}

absl::Status RunDequantizeLinear(Call& call) {
  return call.Yield(Dequantize(call.context, call.input(0), ReadTerms(call)));
}

// Its range is the input's own, so it clamps nothing. A step finds a finer
// scale for each product.
absl::Status RunDynamicQuantizeLinear(Call& call) {
  call.context.findings.rounds_inputs = true;
  call.outputs = {call.input(0), Tensor({}, {Element::Number(1)}),
                  Tensor({}, Elements(1))};
  for (Tensor& y : call.outputs) y.is_unscaled = true;
  return absl::OkStatus();
}

// For MatMulInteger and ConvInteger, whose zero points are inputs 2 and 3.
absl::Status RunOnIntegers(const char* type, Call& call, int64_t first_axis,
                           int64_t second_axis) {
  SM_ASSIGN_OR_RETURN(const Tensor a,
                      Dequantize(call.context, call.input(0),
                                 {nullptr, call.optional(2), first_axis}));
  SM_ASSIGN_OR_RETURN(const Tensor b,
                      Dequantize(call.context, call.input(1),
                                 {nullptr, call.optional(3), second_axis}));
  return call.YieldAll(RunAs(type, call, {&a, &b}));
}

absl::Status RunMatMulInteger(Call& call) {
  return RunOnIntegers("MatMul", call, -2, -1);
}

absl::Status RunConvInteger(Call& call) {
  return RunOnIntegers("Conv", call, 1, 0);
}

absl::Status YieldProduct(Call& call, const Tensor& a, const Tensor& b,
                          size_t bias) {
  SM_ASSIGN_OR_RETURN(const Tensor y, MultiplyMatrices(call.context, a, b));
  if (!call.has(bias)) return call.Yield(y);
  return call.Yield(
      Combine(call.context, BinaryFunction::kAdd, y, call.input(bias)));
}

absl::Status RunDynamicQuantizeMatMul(Call& call) {
  call.context.findings.rounds_inputs = true;
  SM_ASSIGN_OR_RETURN(const Tensor weights, RealAt(call, 1));
  return YieldProduct(call, call.input(0), weights, 4);
}

absl::Status RunMatMulIntegerToFloat(Call& call) {
  std::vector<Tensor> reals(2);
  for (const size_t i : {0, 1}) {
    SM_ASSIGN_OR_RETURN(
        reals[i], Dequantize(call.context, call.input(i),
                             {call.optional(2 + i), call.optional(4 + i), -1}));
  }
  return YieldProduct(call, reals[0], reals[1], 6);
}

// The first `count` numbers in each of `rows` rows of bytes, low bits first.
absl::StatusOr<Tensor> Unpack(const Tensor& bytes, int64_t bits, int64_t rows,
                              int64_t count) {
  const int64_t row_bytes = bytes.size() / rows;
  if (!bytes.is_constant() || bytes.size() % rows != 0 ||
      row_bytes * 8 < count * bits)
    return Invalid("its weights or zero points do not fit N and K");
  Elements numbers;
  for (int64_t i = 0; i < rows * count; ++i) {
    const int64_t bit = i % count * bits;
    const int64_t byte =
        bytes.elements()[i / count * row_bytes + bit / 8].integer();
    numbers.push_back(Element::Integer((byte >> bit % 8) & ((1 << bits) - 1)));
  }
  return Tensor({rows, count}, std::move(numbers));
}

absl::Status RunMatMulNBits(Call& call) {
  const int64_t rows = call.node.Integer("N", 0);
  const int64_t cols = call.node.Integer("K", 0);
  const int64_t bits = call.node.Integer("bits", 4);
  const int64_t block = call.node.Integer("block_size", 0);
  if (rows < 1 || cols < 1 || block < 1 ||
      (bits != 2 && bits != 4 && bits != 8))
    return Invalid("its N, K, bits or block_size is out of range");
  if (call.has(4)) return Invalid("reordered groups are not supported");
  const Shape blocks = {rows, (cols - 1) / block + 1};
  SM_ASSIGN_OR_RETURN(const Tensor integers,
                      Unpack(call.input(1), bits, rows, cols));
  Tensor zero_points({}, {Element::Integer(1 << (bits - 1))});
  if (call.has(3) && call.input(3).integral) {
    SM_ASSIGN_OR_RETURN(zero_points,
                        Unpack(call.input(3), bits, rows, blocks[1]));
  } else if (call.has(3)) {
    zero_points = call.input(3);
  }
  Tensor scales = call.input(2);
  for (Tensor* term : {&scales, &zero_points}) {
    if (term->size() == Count(blocks)) term->shape = blocks;
  }
  SM_ASSIGN_OR_RETURN(
      const Tensor weights,
      Dequantize(call.context, integers, {&scales, &zero_points, 1, block}));
  return YieldProduct(call, call.input(0), Transposed(weights, {1, 0}), 5);
}

// Its weights are [directions, inputs, gates], with terms from input 8 on.
absl::Status RunDynamicQuantizeLstm(Call& call) {
  constexpr size_t kFirstTerm = 8;
  call.context.findings.rounds_inputs = true;
  LayerInputs inputs = call.inputs;
  inputs.resize(kFirstTerm);
  Tensor weights[2];
  for (const size_t i : {0, 1}) {
    const size_t scale = kFirstTerm + 2 * i;
    if (call.input(1 + i).rank() != 3 || !call.has(scale) ||
        !call.has(scale + 1))
      return Invalid("its weights need three axes, a scale and a zero point");
    Tensor terms[] = {call.input(scale), call.input(scale + 1)};
    for (Tensor& term : terms) term.shape.resize(3, 1);
    SM_ASSIGN_OR_RETURN(
        weights[i],
        Dequantize(call.context, Transposed(call.input(1 + i), {0, 2, 1}),
                   {&terms[0], &terms[1]}));
    inputs[1 + i] = &weights[i];
  }
  return call.YieldAll(RunAs("LSTM", call, inputs));
}

absl::Status RunQLinearMatMul(Call& call) {
  SM_ASSIGN_OR_RETURN(const Tensor a, RealAt(call, 0, -2));
  SM_ASSIGN_OR_RETURN(const Tensor b, RealAt(call, 3));
  return YieldAs("MatMul", call, {a, b}, 6);
}

// The operands of a Conv or a Gemm. A bias has the scale of their product.
absl::StatusOr<std::vector<Tensor>> WeightedOperands(const Call& call,
                                                     int64_t axis,
                                                     size_t bias) {
  std::vector<Tensor> operands(call.has(bias) ? 3 : 2);
  SM_ASSIGN_OR_RETURN(operands[0], RealAt(call, 0));
  SM_ASSIGN_OR_RETURN(operands[1], RealAt(call, 3, axis));
  if (!call.has(bias)) return operands;
  const Tensor alpha({}, {Element::Number(call.node.Number("alpha", 1))});
  operands[2] = call.input(bias);
  for (const Tensor* factor : {&call.input(1), &call.input(4), &alpha}) {
    SM_ASSIGN_OR_RETURN(operands[2],
                        Combine(call.context, kMultiply, operands[2], *factor));
  }
  return operands;
}

absl::Status RunQLinearConv(Call& call) {
  SM_ASSIGN_OR_RETURN(const auto operands, WeightedOperands(call, 0, 8));
  return YieldAs("Conv", call, operands, 6);
}

absl::Status RunQGemm(Call& call) {
  const int64_t axis = call.node.Integer("transB", 0) != 0 ? 0 : 1;
  SM_ASSIGN_OR_RETURN(const auto operands, WeightedOperands(call, axis, 6));
  return YieldAs("Gemm", call, operands, 7);
}

// For one whose name is that of ONNX's, with a prefix. Each operand has three
// inputs, and the terms of the result come last, or first for a Concat.
absl::Status RunQLinear(Call& call) {
  const std::string type =
      call.node.type.substr(sizeof("com.microsoft.QLinear") - 1);
  if (call.node.Integer("channels_last", 0) != 0)
    return Invalid("channels_last is not supported");
  std::vector<Tensor> operands;
  if (type == "Where") operands.push_back(call.input(0));
  size_t i = type == "Concat" ? 2 : operands.size();
  for (; i + 3 <= call.inputs.size(); i += 3) {
    SM_ASSIGN_OR_RETURN(operands.emplace_back(), RealAt(call, i));
  }
  const size_t scale = type == "Concat" ? 0 : i;
  const size_t needed = type == "Where"                  ? 3
                        : type == "Add" || type == "Mul" ? 2
                                                         : 1;
  if (!call.has(scale) || operands.size() < needed)
    return Invalid("an operand or a scale is missing");
  if (type == "Softmax") call.opset = call.node.Integer("opset", call.opset);
  return YieldAs(type.c_str(), call, operands, scale);
}

}  // namespace

std::vector<Operator> QuantisedOperators() {
  constexpr int kTyped = Operator::kSetsType;
  constexpr const char* kWindow =
      "auto_pad dilations group kernel_shape pads strides";
  constexpr const char* kTerms =
      "axis block_size output_dtype precision saturate";
  return {
      {"QuantizeLinear", RunQuantizeLinear, 2, 3, kTerms, kTyped},
      {"DequantizeLinear", RunDequantizeLinear, 2, 3, kTerms, kTyped},
      {"com.microsoft.QuantizeLinear", RunQuantizeLinear, 2, 3, "axis", kTyped},
      {"com.microsoft.DequantizeLinear", RunDequantizeLinear, 2, 3, "axis",
       kTyped},
      {"DynamicQuantizeLinear", RunDynamicQuantizeLinear, 1, 1, "", kTyped},
      {"MatMulInteger", RunMatMulInteger, 2, 4, "", kTyped},
      {"ConvInteger", RunConvInteger, 2, 4, kWindow, kTyped},
      {"com.microsoft.DynamicQuantizeMatMul", RunDynamicQuantizeMatMul, 3, 5,
       "", kTyped},
      {"com.microsoft.MatMulIntegerToFloat", RunMatMulIntegerToFloat, 4, 7, "",
       kTyped},
      {"com.microsoft.MatMulNBits", RunMatMulNBits, 3, 6,
       "K N accuracy_level bits block_size", kTyped},
      {"com.microsoft.DynamicQuantizeLSTM", RunDynamicQuantizeLstm, 3, 12,
       "activation_alpha activation_beta activations clip direction "
       "hidden_size input_forget",
       Operator::kTakesLengths},
      {"QLinearMatMul", RunQLinearMatMul, 8, 8, "", kTyped},
      {"QLinearConv", RunQLinearConv, 8, 9, kWindow, kTyped},
      {"com.microsoft.QGemm", RunQGemm, 6, 9, "alpha transA transB", kTyped},
      {"com.microsoft.QLinearAdd", RunQLinear, 2, 8, "", kTyped},
      {"com.microsoft.QLinearMul", RunQLinear, 2, 8, "", kTyped},
      {"com.microsoft.QLinearSigmoid", RunQLinear, 2, 5, "", kTyped},
      {"com.microsoft.QLinearLeakyRelu", RunQLinear, 2, 5, "alpha", kTyped},
      {"com.microsoft.QLinearSoftmax", RunQLinear, 2, 5, "axis opset", kTyped},
      {"com.microsoft.QLinearWhere", RunQLinear, 9, 9, "", kTyped},
      {"com.microsoft.QLinearConcat", RunQLinear, 5, Operator::kAny, "axis",
       kTyped},
      {"com.microsoft.QLinearGlobalAveragePool", RunQLinear, 5, 5,
       "channels_last", kTyped},
      {"com.microsoft.QLinearAveragePool", RunQLinear, 2, 5,
       "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads "
       "strides",
       kTyped},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
