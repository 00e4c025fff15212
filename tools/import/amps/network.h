// An amplifier model under construction, which takes one sample a step. As with
// a Field, no call fails, and after a fault what they return means nothing.

#ifndef TOOLS_IMPORT_AMPS_NETWORK_H_
#define TOOLS_IMPORT_AMPS_NETWORK_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "layers/model/graph/graph.h"
#include "tools/import/front/context.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/layers/cell.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer::amps {

// A causal convolution. The last tap meets the newest sample.
struct Kernel {
  int outputs = 1;
  int inputs = 1;
  int taps = 1;
  int dilation = 1;
  int groups = 1;
  std::vector<float> weights = {};  // [outputs, taps, inputs / groups]
  std::vector<float> bias = {};     // Empty for zeros.
};

// A matrix of `rows`, turned over. It is empty if `values` are.
std::vector<float> Transpose(const std::vector<float>& values, int64_t rows);

// A row-major matrix, with a bias that may be empty.
Weights MatrixOf(int rows, int cols, std::vector<float> values,
                 std::vector<float> bias);

class Network {
 public:
  // Faults go to `status`.
  explicit Network(absl::Status& status);

  bool ok() const { return status_.ok(); }

  // Names the layers that follow, and their faults.
  void Name(const std::string& name);
  void Refuse(absl::string_view cause);

  Elements Input(int size);

  // The last `steps` values of `x`, oldest first, and then `x` itself.
  Elements WithPast(const Elements& x, int64_t steps);

  Elements Convolve(const Kernel& kernel, const Elements& x);
  Elements Multiply(const Weights& weights, const Elements& x);

  // An LSTM, or a GRU that resets after its product. A state that is not given
  // starts at zero.
  Elements Recur(Weights input, Weights recurrent, const Elements& x,
                 std::vector<float> hidden = {}, std::vector<float> cell = {});

  // `b` is a single number, or as long as `a`.
  Elements Combine(BinaryFunction function, const Elements& a,
                   const Elements& b);
  Elements Add(const Elements& a, const Elements& b) {
    return Combine(BinaryFunction::kAdd, a, b);
  }
  Elements Scale(const Elements& a, const Elements& b) {
    return Combine(BinaryFunction::kMultiply, a, b);
  }
  Elements Scale(const Elements& a, double b) {
    return Scale(a, {Element::Number(b)});
  }

  // Applies a function that keeps the size, or one of front/layers/.
  Elements Apply(const Elements& x,
                 absl::FunctionRef<Elements(Emitter&)> function);
  Elements ApplyLayer(
      const Elements& x,
      absl::FunctionRef<absl::StatusOr<Tensor>(const Context&, const Tensor&)>
          layer);
  // By its name in front/layers/activations.h.
  Elements Activate(const std::string& name, const Elements& x);
  Elements Prelu(const Elements& x, const std::vector<float>& slopes);

  // Each list has a number for each channel, and `x` may hold several vectors.
  Elements Normalize(const Elements& x, const std::vector<float>& scale,
                     const std::vector<float>& shift,
                     const std::vector<float>& mean,
                     const std::vector<float>& variance, double epsilon);

  // The first or the second half of `x`.
  Elements Half(const Elements& x, int which) const;

  // No input older than this many steps reaches a convolution's result.
  int64_t reach() const { return reach_; }

  // A valid graph.
  absl::StatusOr<Graph> Finish(const Elements& output) &&;

 private:
  // What stands for a result after a fault.
  static Elements Nothing() { return Elements(1); }

  Elements Checked(absl::StatusOr<Elements> result);

  absl::Status& status_;
  Emitter emitter_;
  Findings findings_;
  std::string name_;
  int64_t reach_ = 0;
  int64_t history_ = 0;  // Floats.
  int64_t weights_ = 0;  // As if no layer had groups.
};

}  // namespace sparse_matmul::internal::importer::amps

#endif  // TOOLS_IMPORT_AMPS_NETWORK_H_
