#include "tests/layers/model/test_models.h"

#include <cmath>
#include <random>
#include <string>
#include <utility>

#include "gtest/gtest.h"
#include "layers/files/little_endian.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/encode.h"
#include "numerics/platform/platform.h"

namespace sparse_matmul::internal {
namespace {

class RandomBuilder : public GraphBuilder {
 public:
  explicit RandomBuilder(unsigned seed) : engine_(seed) {}

  int Below(int bound) { return static_cast<int>(engine_() % bound); }
  int Size() { return 1 + Below(Below(3) == 0 ? 90 : 20); }
  std::string Name() { return std::to_string(names_++); }
  std::vector<float> Floats(size_t count) {
    return RandomFloats(count, engine_());
  }

  std::vector<float> Faint(size_t count) {
    std::vector<float> values = Floats(count);
    for (float& value : values) value /= 3;
    return values;
  }

  int Product(int input, int rows, int positions = 1) {
    const int cols = size(input) / positions;
    std::vector<float> weights = Floats(static_cast<size_t>(rows) * cols);
    const bool sparse = Below(2) == 0;
    for (float& weight : weights) {
      weight = sparse && Below(3) > 0
                   ? 0
                   : weight / std::sqrt(static_cast<float>(cols));
    }
    return AddLinear(Name(), MakeLinear(weights, Floats(rows), positions),
                     input);
  }

  int Gru(int input, int units) {
    const int state = AddState(Name(), Floats(units));
    const int x = Product(input, 3 * units);
    const int hidden = AddGruCell(Name(), x, Product(state, 3 * units), state);
    SetNext(state, hidden);
    return hidden;
  }

  int Lstm(int input, int units) {
    const int state = AddState(Name(), Floats(units));
    const int cell = AddState(Name(), Floats(units));
    const int x = Product(input, 4 * units);
    const LstmValues next =
        AddLstmCell(Name(), x, Product(state, 4 * units), cell);
    SetNext(state, next.hidden);
    SetNext(cell, next.cell);
    return next.hidden;
  }

  // Runs, repeats, zeros and single elements of two values.
  int Shuffle(int a, int b, int count) {
    const int total = size(a) + size(b);
    std::vector<int32_t> indices;
    while (static_cast<int>(indices.size()) < count) {
      const int first = Below(total + 1) - 1;
      const int stride = Below(3) > 0 && first >= 0 ? 1 : 0;
      for (int i = 0, length = 1 + Below(12); i < length; ++i)
        indices.push_back((first + i * stride) % total);
      if (first < 0) indices.back() = Gather::kZero;
    }
    indices.resize(count);
    return AddGather(Name(), {a, b}, indices);
  }

  // A convolution of `a` along time, over a state whose layout is random.
  int Causal(int a) {
    const int taps = 2 + Below(3);
    const int dilation = 1 + Below(4);
    const History history =
        AddHistory(*this, Name(), a, (taps - 1) * dilation, Below(2) == 0);
    const int window = history.Window(*this, Name(), taps, dilation);
    if (Below(3) > 0) return Product(window, Size());
    return AddDepthwise(Name(), {Faint(size(window)), Floats(size(a))}, window);
  }

  // A convolution within the step, with some of what may follow one.
  int Convolution(int a, int b) {
    const int channels = 1 + Below(9);
    const int positions = 2 + Below(30);
    const int rows = 1 + Below(40);
    const int x = Shuffle(a, b, positions * channels);
    std::vector<int32_t> windows;
    for (int i = 0; i < positions * 3 * channels; ++i) {
      const int at = (i / (3 * channels) - 1) * channels + i % (3 * channels);
      windows.push_back(at >= 0 && at < size(x) ? at : Gather::kZero);
    }
    int y = Product(AddGather(Name(), {x}, windows), rows, positions);
    if (Below(2) == 0) {
      y = AddBinary(Name(), BinaryFunction::kMultiply, y,
                    AddUnary(Name(), {UnaryFunction::kSigmoid}, y));
    }
    if (Below(2) == 0)
      y = AddBinary(Name(), BinaryFunction::kSubtract, Shuffle(b, a, size(y)),
                    y);
    std::vector<int32_t> spread(size(y));
    for (int i = 0; i < size(y); ++i) spread[i] = i / rows;
    const int peaks = AddReduce(Name(), Reduction::kMax, y, positions);
    return Shuffle(AddBinary(Name(), BinaryFunction::kMultiply, y,
                             AddGather(Name(), {peaks}, spread)),
                   peaks, 90);
  }

  int Attention(int a, int b) {
    const Contract contract{1 + Below(6), 1 + Below(4), 1 + Below(20)};
    const int y = AddContract(
        Name(), contract, Shuffle(a, b, 2 * contract.rows * contract.depth),
        Shuffle(b, a, 2 * contract.depth * contract.cols));
    return AddUnary(Name(), {UnaryFunction::kTanh}, y);
  }

  int Sequences(int a, int b) {
    const int gates = 3 + Below(2);
    const int units = 1 + Below(20);
    const int batch = 1 + Below(4);
    const int positions = batch * (1 + Below(3));
    const size_t rows = static_cast<size_t>(gates) * units;
    const Scan scan{MakeLinear(Faint(rows * units), Floats(rows), positions),
                    batch};
    std::vector<int> inputs = {Shuffle(a, b, positions * gates * units)};
    for (int i = 2; i < gates; ++i)
      inputs.push_back(Shuffle(b, a, batch * units));
    const std::vector<int> outputs = AddScan(Name(), scan, inputs);
    return Shuffle(outputs.front(), outputs.back(), 40);
  }

  // A new value made from `a` and `b`.
  int Grow(int a, int b) {
    constexpr UnaryFunction kGentle[] = {
        UnaryFunction::kRelu, UnaryFunction::kElu, UnaryFunction::kSigmoid,
        UnaryFunction::kTanh, UnaryFunction::kAbs};
    constexpr BinaryFunction kBounded[] = {BinaryFunction::kSubtract,
                                           BinaryFunction::kMultiply,
                                           BinaryFunction::kMax};
    const int kind = Below(16);
    const int count = Size();
    const int other = Below(7);
    switch (kind) {
      case 0:
        return Product(a, count);
      case 1:
        return Product(Shuffle(a, b, (other + 1) * 5), count, other + 1);
      case 2:
        return Gru(a, count);
      case 3:
        return Lstm(a, count);
      case 4:
        return Shuffle(a, b, count);
      case 5:
        return AddSlice(Name(), a, size(a) / 3, size(a) - size(a) / 3);
      case 6:
        return AddUnary(Name(), {kGentle[other % 5], 1},
                        count % 2 == 0 ? a : Product(a, count));
      case 7:
        return AddBinary(Name(), kBounded[other % 3], a,
                         Shuffle(b, b, count % 2 == 0 ? size(a) : 1));
      case 8:
        return AddReduce(Name(),
                         other % 2 == 0 ? Reduction::kMean : Reduction::kMax,
                         Shuffle(a, b, 3 * count), 3);
      case 9:
        return AddConstant(Name(), Floats(count));
      case 10:
      case 11:
        return Causal(a);
      case 12:
        return Convolution(a, b);
      case 13:
        return Attention(a, b);
      case 14:
        return Sequences(a, b);
      default: {
        const int delayed = AddState(Name(), Floats(size(a)));
        SetNext(delayed, a);
        return delayed;
      }
    }
  }

 private:
  std::mt19937 engine_;
  int names_ = 0;
};

}  // namespace

std::vector<float> RandomFloats(size_t count, unsigned seed) {
  std::mt19937 engine(seed);
  std::vector<float> values(count);
  for (float& value : values)
    value = static_cast<float>(engine() >> 8) * 0x1p-23F - 1;
  return values;
}

int AddCell(GraphBuilder& builder, int x, Linear recurrent) {
  const int units = recurrent.matrix.weights.cols;
  const int gates = recurrent.matrix.weights.rows / units;
  const int state = builder.AddState("state", RandomFloats(units, 2));
  const int h = builder.AddLinear("h", std::move(recurrent), state);
  int hidden = 0;
  if (gates == 3) {
    hidden = builder.AddGruCell("gru", x, h, state);
  } else {
    const int cell = builder.AddState("cell", RandomFloats(units, 3));
    const auto next = builder.AddLstmCell("lstm", x, h, cell);
    builder.SetNext(cell, next.cell);
    hidden = next.hidden;
  }
  builder.SetNext(state, hidden);
  return hidden;
}

int History::Window(GraphBuilder& builder, const std::string& name, int taps,
                    int dilation) const {
  std::vector<int32_t> indices;
  for (int age = (taps - 1) * dilation; age >= 0; age -= dilation) {
    for (int i = 0; i < builder.size(frame); ++i)
      indices.push_back(IndexOf(builder.size(frame), age, i));
  }
  return builder.AddGather(name, {state, frame}, indices);
}

int History::IndexOf(int size, int age, int i) const {
  if (age == 0) return length * size + i;
  return time_last ? i * length + length - age : (length - age) * size + i;
}

History AddHistory(GraphBuilder& builder, const std::string& name, int frame,
                   int length, bool time_last) {
  const int size = builder.size(frame);
  std::vector<int32_t> next(static_cast<size_t>(size) * length);
  const History history{builder.AddState(name, RandomFloats(next.size(), 7)),
                        frame, length, time_last};
  for (int age = 1; age <= length; ++age) {
    for (int i = 0; i < size; ++i)
      next[history.IndexOf(size, age, i)] = history.IndexOf(size, age - 1, i);
  }
  builder.SetNext(history.state,
                  builder.AddGather(name, {history.state, frame}, next));
  return history;
}

Graph RandomGraph(unsigned seed) {
  RandomBuilder builder(seed);
  std::vector<int> values = {builder.AddInput("a", builder.Size()),
                             builder.AddInput("b", builder.Size())};
  const auto any = [&] {
    return values[builder.Below(static_cast<int>(values.size()))];
  };
  for (int i = 0; i < 25; ++i) {
    const int a = builder.Below(2) == 0 ? values.back() : any();
    values.push_back(builder.Grow(a, any()));
  }
  builder.AddOutput("last", values.back());
  for (const char* name : {"x", "y", "z"}) builder.AddOutput(name, any());
  return std::move(builder).Finish().value();
}

Graph RecurrentGraph(int units) {
  RandomBuilder builder(1);
  const int hidden =
      builder.Lstm(builder.Gru(builder.AddInput("in", 7), units), units);
  builder.AddOutput("out", builder.Product(hidden, 5));
  return std::move(builder).Finish().value();
}

Graph ThinnedToTwoFour(Graph graph) {
  constexpr int kPairs[] = {0b0011, 0b0101, 0b0110, 0b1001, 0b1010, 0b1100};
  std::mt19937 engine;
  for (Node& node : graph.nodes) {
    auto* linear = LayerOf(node);
    if (linear == nullptr) continue;
    BlockCsr& weights = linear->matrix.weights;
    weights =
        Submatrix(weights, {0, weights.rows}, {0, weights.cols}, kTwoFour);
    int kept = 0;
    for (size_t i = 0; i * sizeof(float) < weights.values.size(); ++i) {
      if (i % 4 == 0) kept = kPairs[engine() % 6];
      if ((kept >> i % 4 & 1) == 0)
        StoreLittleEndian(0.0F, weights.values.data(), i);
    }
  }
  return graph;
}

Graph Encoded(Graph graph, ElementType type) {
  for (Node& node : graph.nodes) {
    if (auto* linear = LayerOf(node)) {
      Matrix exact = std::move(linear->matrix);
      linear->matrix = Encode(exact.weights, type).value();
      linear->matrix.diagonal = std::move(exact.diagonal);
    }
  }
  return graph;
}

Model Loaded(const Graph& graph) {
  return Model::LoadFromMemory(SerializeModel(graph).value()).value();
}

Model LoadAs(const Graph& graph, ElementType type) {
  return Loaded(Encoded(graph, type));
}

std::vector<float> RunModel(const Model& model,
                            const std::vector<float>& inputs, int threads) {
  Stream stream = model.NewStream({threads, /*exact_threads=*/true}).value();
  EXPECT_EQ(stream.threads(), kHasThreads ? threads : 1);
  std::vector<float> outputs(inputs.size() / model.input_size() *
                             model.output_size());
  EXPECT_EQ(stream.Run(inputs, absl::MakeSpan(outputs)), StepResult::kOk);
  return outputs;
}

}  // namespace sparse_matmul::internal
