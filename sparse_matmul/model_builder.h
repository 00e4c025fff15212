// Assembles a Model in code, from weights that an app already has.
//
//   ModelBuilder builder;
//   Value x = builder.AddInput("x", weights.cols);
//   Value y = builder.AddLinear("dense", weights, x);
//   builder.AddOutput("y", builder.AddUnary("relu", UnaryOp::kRelu, y));
//   absl::StatusOr<Model> model = builder.Build();

#ifndef SPARSE_MATMUL_MODEL_BUILDER_H_
#define SPARSE_MATMUL_MODEL_BUILDER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sparse_matmul/audio.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/model.h"

namespace sparse_matmul {

namespace internal {
class ModelDraft;
}  // namespace internal

// How a model stores its matrices.
enum class WeightType {
  kFloat32,
  kBfloat16,
  kFloat16,
  kFixed16,  // It and the int8 types give the same bits on every CPU.
  kInt8,
  // For each matrix, the fastest type that keeps every output precise. That is
  // tested by running the model, which takes about a second.
  kAuto,
  kInt8x16,  // int8 weights, and 16-bit inputs.
};

// The weights of y = matrix * x + bias.
struct LinearWeights {
  int rows = 0;               // The size of y.
  int cols = 0;               // The size of x.
  std::vector<float> matrix;  // Row-major. Its zeros are its sparsity.
  std::vector<float> bias;    // One for each row, or empty for zeros.
};

// Reads a layer of Lyra's from PREFIXweights.raw, PREFIXmask.raw and
// PREFIXbias.raw, each with or without ".gz". An error names the file.
SPARSE_MATMUL_EXPORT absl::StatusOr<LinearWeights> ReadLyraWeights(
    const std::string& prefix);

// Functions of each element x. Most ignore the parameters alpha and beta.
enum class UnaryOp : uint8_t {
  kRelu,
  kLeakyRelu,  // x if x > 0, else alpha * x.
  kElu,        // x if x > 0, else alpha * (exp(x) - 1).
  kClip,       // x, limited to [alpha, beta].
  kSigmoid,
  kTanh,
  kSoftplus,  // log(1 + exp(x)).
  kErf,
  kAbs,
  kSqrt,
  kExp,
  kLog,
  kTruncate,  // x, rounded towards zero.
  kSin,
  kCos,
  kAtan,
};

enum class BinaryOp : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kPower,
  kMin,
  kMax
};

// Stands for a vector of floats that each step computes. It means something
// only to the builder that returned it.
class Value {
 public:
  // Zero if the builder has met an error.
  int size() const { return size_; }

 private:
  friend class internal::ModelDraft;

  uint64_t builder_ = 0;
  int number_ = 0;
  int size_ = 0;
  double latency_ = 0;
};

// A value that is carried between steps, as it is at the start of one.
class StateValue : public Value {};

struct LstmValues {
  Value hidden;
  Value cell;
};

struct AnalysisValues {
  Value features;
  Value spectrum;  // As Features::kComplex. With kSamples there is none.
};

// No call fails by itself. The builder remembers its first error, which names
// the layer and the cause, and `Build` returns it. Use it from one thread at a
// time.
class SPARSE_MATMUL_EXPORT ModelBuilder {
 public:
  ModelBuilder();
  ModelBuilder(const ModelBuilder&) = delete;
  ModelBuilder& operator=(const ModelBuilder&) = delete;
  ~ModelBuilder();

  // A step's buffers hold these end to end, in the order they are added.
  Value AddInput(const std::string& name, int size);
  void AddOutput(const std::string& name, Value value);

  // Each state needs exactly one `SetNext`, which says what it holds at the
  // following step.
  StateValue AddState(const std::string& name, std::vector<float> initial);
  void SetNext(StateValue state, Value next);

  // The rest each add a layer. Layers' names need not be distinct.

  // `input` is `positions` vectors end to end, and so is the result.
  Value AddLinear(const std::string& name, const LinearWeights& weights,
                  Value input, int positions = 1);

  Value AddConstant(const std::string& name, std::vector<float> values);
  Value AddSlice(const std::string& name, Value input, int begin, int size);
  Value AddConcat(const std::string& name, absl::Span<const Value> inputs);

  Value AddUnary(const std::string& name, UnaryOp function, Value input,
                 float alpha = 0, float beta = 0);
  // `a` and `b` have one size, or either is a single number.
  Value AddBinary(const std::string& name, BinaryOp function, Value a, Value b);

  // The gates of PyTorch's cells. `x` and `h` are the products with the layer's
  // input and with its hidden state, biases included. Each holds the terms of
  // r, z and n in turn for a GRU, and those of i, f, g and o for an LSTM.
  Value AddGruCell(const std::string& name, Value x, Value h, Value state);
  LstmValues AddLstmCell(const std::string& name, Value x, Value h, Value cell);

  // Cuts `logits` into one run for each of `uniforms`, which lie in [0, 1), and
  // draws an index from each run's softmax: the first at which the cumulative
  // probability reaches the uniform.
  Value AddSample(const std::string& name, Value logits, Value uniforms);
  // Cuts `values` into one run for each of `indices`, and takes that element of
  // each run.
  Value AddSelect(const std::string& name, Value values, Value indices);

  // A whole model, with its state and the types that it has. It takes a value
  // for each of its inputs, and gives one for each of its outputs.
  std::vector<Value> AddModel(const std::string& name, const Model& model,
                              absl::Span<const Value> inputs);

  // The rest are for audio. The model gets their sample rate and latency.

  // `samples` is one hop.
  AnalysisValues AddAnalysis(const std::string& name, const Framing& framing,
                             Features features, Value samples);
  // `mask` has a real or a complex factor for each bin.
  Value AddMask(const std::string& name, Value spectrum, Value mask);
  // The hop of samples that the spectra so far make up, with the window undone.
  Value AddSynthesis(const std::string& name, const Framing& framing,
                     Value spectrum);
  // Its two halves, with no window: NumPy's irfft, and overlap-add.
  Value AddInverseFourier(const std::string& name, Value spectrum);
  Value AddOverlap(const std::string& name, Value frame, int hop);

  // Checks the whole model, and rounds its matrices to `type` as
  // `sparse-matmul convert` does. The builder is unchanged.
  absl::StatusOr<Model> Build(WeightType type = WeightType::kAuto) const;

  // The same model, as the contents of a file for `Model::Load`.
  absl::StatusOr<std::vector<uint8_t>> Serialize(
      WeightType type = WeightType::kAuto) const;

 private:
  const std::unique_ptr<internal::ModelDraft> draft_;
};

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_MODEL_BUILDER_H_
