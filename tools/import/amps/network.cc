#include "tools/import/amps/network.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/activations.h"
#include "tools/import/front/layers/elementwise.h"
#include "tools/import/front/passes/passes.h"

namespace sparse_matmul::internal::importer::amps {
namespace {

Tensor AsVector(Elements x) {
  const auto size = static_cast<int64_t>(x.size());
  return {{size}, std::move(x)};
}

}  // namespace

std::vector<float> Transpose(const std::vector<float>& values, int64_t rows) {
  std::vector<float> turned(values.size());
  const size_t cols = values.size() / rows;
  for (size_t i = 0; i < rows * cols; ++i)
    turned[i % cols * rows + i / cols] = values[i];
  return turned;
}

Weights MatrixOf(int rows, int cols, std::vector<float> values,
                 std::vector<float> bias) {
  return {1, rows, cols, std::move(values), std::move(bias)};
}

Network::Network(absl::Status& status) : status_(status) {}

void Network::Name(const std::string& name) {
  name_ = name;
  emitter_.set_name(name);
}

void Network::Refuse(absl::string_view cause) {
  if (ok()) status_ = Invalid(Describe("layer", name_), ": ", cause);
}

Elements Network::Checked(absl::StatusOr<Elements> result) {
  if (!result.ok()) Refuse(result.status().message());
  status_.Update(emitter_.CheckLimits());
  return ok() ? *std::move(result) : Nothing();
}

Elements Network::Input(int size) { return emitter_.AddInput("input", size); }

Elements Network::WithPast(const Elements& x, int64_t steps) {
  const auto size = static_cast<int64_t>(x.size());
  reach_ += ok() ? steps : 0;
  if (reach_ > kMaxAmpReach) {
    Refuse(absl::StrCat("the model reaches back more than ", kMaxAmpReach,
                        " samples"));
  } else if (ok() && (history_ += steps * size) > kMaxAmpValues) {
    Refuse(
        absl::StrCat("the model keeps more than ", kMaxAmpValues, " values"));
  }
  if (!ok() || steps == 0) return x;
  const Elements past = emitter_.AddState(".history", Elements(steps * size));
  Elements all;
  all.reserve(past.size() + x.size());
  all.insert(all.end(), past.begin(), past.end());
  all.insert(all.end(), x.begin(), x.end());
  emitter_.SetNext(past, {all.begin() + size, all.end()});
  return all;
}

Elements Network::Convolve(const Kernel& kernel, const Elements& x) {
  const auto& [outputs, inputs, taps, dilation, groups, weights, bias] = kernel;
  if (static_cast<int>(x.size()) != inputs) {
    Refuse(
        absl::StrCat("it takes ", inputs, " values, but is given ", x.size()));
  } else if (inputs % groups != 0 || outputs % groups != 0) {
    Refuse(absl::StrCat(inputs, " inputs and ", outputs,
                        " outputs do not make ", groups, " groups"));
  }
  const Elements frames = WithPast(x, int64_t{taps - 1} * dilation);
  if (!ok()) return Nothing();
  const int width = inputs / groups;
  return Multiply(
      {groups, outputs / groups, int64_t{taps} * width, weights, bias},
      Pick(frames, {Steps(groups, width),
                    Steps(taps, int64_t{dilation} * inputs), Steps(width, 1)}));
}

Elements Network::Multiply(const Weights& weights, const Elements& x) {
  const int64_t rows = weights.groups * weights.rows;
  const int64_t cols = weights.groups * weights.cols;
  if (ok() &&
      (weights_ += rows * static_cast<int64_t>(x.size())) > kMaxAmpWeights)
    Refuse(
        absl::StrCat("the model has more than ", kMaxAmpWeights, " weights"));
  if (x.size() % cols != 0)
    Refuse(absl::StrCat("it takes ", cols, " values, but is given ", x.size()));
  return ok() ? Checked(emitter_.Multiply(weights, x)) : Nothing();
}

Elements Network::Recur(Weights input, Weights recurrent, const Elements& x,
                        std::vector<float> hidden, std::vector<float> cell) {
  if (static_cast<int64_t>(x.size()) != input.cols) {
    Refuse(absl::StrCat("it takes ", input.cols, " values, but is given ",
                        x.size()));
  }
  if (!ok()) return Nothing();
  hidden.resize(recurrent.cols);
  cell.resize(recurrent.cols);
  CellOptions options;
  options.kind = recurrent.rows == 4 * recurrent.cols
                     ? CellKind::kLstm
                     : CellKind::kGruResetAfter;
  options.input = std::move(input);
  options.recurrent = std::move(recurrent);
  const Cell layer(emitter_, std::move(options));
  Cell::Memory before{emitter_.AddState(layer.names().hidden, Numbers(hidden)),
                      {}};
  if (layer.is_lstm())
    before.cell = emitter_.AddState(layer.names().cell, Numbers(cell));
  return Checked([&]() -> absl::StatusOr<Elements> {
    SM_ASSIGN_OR_RETURN(const Elements terms, layer.MultiplyInput(x));
    SM_ASSIGN_OR_RETURN(const Cell::Memory after, layer.Step(terms, before));
    emitter_.SetNext(before.hidden, after.hidden);
    if (layer.is_lstm()) emitter_.SetNext(before.cell, after.cell);
    return after.hidden;
  }());
}

Elements Network::Combine(BinaryFunction function, const Elements& a,
                          const Elements& b) {
  if (b.size() != a.size() && !(b.size() == 1 && b[0].is_constant())) {
    Refuse(absl::StrCat("it joins ", a.size(), " values with ", b.size()));
  }
  return Apply(a, [&](Emitter& e) { return e.Apply(function, a, b); });
}

Elements Network::Apply(const Elements& x,
                        absl::FunctionRef<Elements(Emitter&)> function) {
  return ok() ? Checked(function(emitter_)) : x;
}

Elements Network::ApplyLayer(
    const Elements& x,
    absl::FunctionRef<absl::StatusOr<Tensor>(const Context&, const Tensor&)>
        layer) {
  if (!ok()) return x;
  const absl::StatusOr<Tensor> y =
      layer({emitter_, findings_, Describe("layer", name_)}, AsVector(x));
  return y.ok() ? Checked(y->elements()) : Checked(y.status());
}

Elements Network::Activate(const std::string& name, const Elements& x) {
  return Apply(x, [&](Emitter& e) { return ActivationNamed(name)(e, x); });
}

Elements Network::Prelu(const Elements& x, const std::vector<float>& slopes) {
  if (slopes.size() != 1 && slopes.size() != x.size()) {
    Refuse(absl::StrCat("it has ", slopes.size(), " slopes for ", x.size(),
                        " channels"));
  }
  return ApplyLayer(x, [&](const Context& context, const Tensor& input) {
    return PRelu(context, input, AsVector(Numbers(slopes)));
  });
}

Elements Network::Normalize(const Elements& x, const std::vector<float>& scale,
                            const std::vector<float>& shift,
                            const std::vector<float>& mean,
                            const std::vector<float>& variance,
                            double epsilon) {
  Elements factors;
  Elements offsets;
  for (size_t i = 0; ok() && i < x.size(); ++i) {
    const size_t c = i % scale.size();
    if (variance[c] + epsilon <= 0) Refuse("a variance is not above zero");
    const double factor = scale[c] / std::sqrt(variance[c] + epsilon);
    factors.push_back(Element::Number(factor));
    offsets.push_back(Element::Number(shift[c] - factor * mean[c]));
  }
  return ok() ? Add(Scale(x, factors), offsets) : x;
}

Elements Network::Half(const Elements& x, int which) const {
  const auto half = static_cast<ptrdiff_t>(x.size() / 2);
  if (!ok()) return Nothing();
  return {x.begin() + which * half, x.begin() + (which + 1) * half};
}

absl::StatusOr<Graph> Network::Finish(const Elements& output) && {
  SM_RETURN_IF_ERROR(status_);
  emitter_.AddOutput("output", output);
  Graph graph = std::move(emitter_).Release();
  SM_RETURN_IF_ERROR(Simplify(graph));
  SM_RETURN_IF_ERROR(Validate(graph));
  return graph;
}

}  // namespace sparse_matmul::internal::importer::amps
