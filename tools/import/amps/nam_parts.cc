#include "tools/import/amps/nam_parts.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "numerics/platform/errors.h"
#include "tools/import/front/layers/activations.h"

namespace sparse_matmul::internal::importer::amps {
namespace {

constexpr BinaryFunction kAdd = BinaryFunction::kAdd;
constexpr BinaryFunction kMultiply = BinaryFunction::kMultiply;
constexpr double kUsualSlope = 0.01;

// A model that was trained with this rough tanh needs just this one:
// x (a + a|x| + (b + c|x|) x^2) / (d + (d + x^2) |x| (1 + e|x|)).
Elements FastTanh(Emitter& e, const Elements& x) {
  constexpr double kA = 2.45550750702956;
  constexpr double kB = 0.893229853513558;
  constexpr double kC = 0.821226666969744;
  constexpr double kD = 2.44506634652299;
  constexpr double kE = 0.814642734961073;
  const Elements size = e.Apply({UnaryFunction::kAbs}, x);
  const auto polynomial = [&](const std::vector<double>& from_highest) {
    Elements sum = {Element::Number(from_highest[0])};
    for (size_t i = 1; i < from_highest.size(); ++i)
      sum = e.Apply(kAdd, e.Apply(kMultiply, size, sum), from_highest[i]);
    return sum;
  };
  const Elements above = e.Apply(kMultiply, x, polynomial({kC, kB, kA, kA}));
  return e.Apply(BinaryFunction::kDivide, above,
                 polynomial({kE, 1, kD * kE, kD, kD}));
}

Elements LeakyHardTanh(const Field& field, const Elements& x,
                       Network& network) {
  const auto number = [&](const char* key, double otherwise) {
    return field.is_object() ? field[key].Number(otherwise) : otherwise;
  };
  const double low = number("min_val", -1);
  const double high = number("max_val", 1);
  const double low_slope = number("min_slope", kUsualSlope);
  const double high_slope = number("max_slope", kUsualSlope);
  if (low > high) field.Refuse("has a min_val above its max_val");
  return network.Apply(x, [&](Emitter& e) {
    const auto beyond = [&](BinaryFunction side, double bound, double slope) {
      return e.Apply(kMultiply, e.Apply(side, e.Apply(kAdd, x, -bound), 0),
                     slope);
    };
    const Elements below = beyond(BinaryFunction::kMinimum, low, low_slope);
    const Elements above = beyond(BinaryFunction::kMaximum, high, high_slope);
    const Elements within = Clip(e, x, low, high);
    return e.Apply(kAdd, within, e.Apply(kAdd, below, above));
  });
}

std::vector<float> SlopesOf(const Field& field) {
  if (!field.is_object()) return {static_cast<float>(kUsualSlope)};
  if (field["negative_slopes"].present() && !field["negative_slope"].present())
    return field["negative_slopes"].Floats();
  return {static_cast<float>(field["negative_slope"].Number(kUsualSlope))};
}

}  // namespace

std::vector<float> NamWeights::Take(int64_t count) {
  if (count > static_cast<int64_t>(all_.size() - used_)) {
    field_.Refuse(absl::StrCat("has ", all_.size(),
                               " numbers, which is too few for its config"));
    return {};
  }
  const float* const first = all_.data() + used_;
  used_ += count;
  return {first, first + count};
}

float NamWeights::TakeOne() {
  const std::vector<float> one = Take(1);
  return one.empty() ? 0 : one[0];
}

Kernel NamWeights::Take(Kernel kernel, bool bias) {
  const int64_t width = kernel.inputs / kernel.groups;
  const int64_t row = width * kernel.taps;
  // The file has each input's taps together.
  const std::vector<float> stored = Take(kernel.outputs * row);
  kernel.weights.resize(stored.size());
  for (int64_t i = 0; i < static_cast<int64_t>(stored.size()); ++i) {
    const int64_t col = i % row;
    kernel.weights[i - col + col % kernel.taps * width + col / kernel.taps] =
        stored[i];
  }
  if (bias) kernel.bias = Take(kernel.outputs);
  return kernel;
}

void NamWeights::CheckUsedUp() const {
  if (used_ == all_.size()) return;
  field_.Refuse(absl::StrCat("has ", all_.size(),
                             " numbers, but its config takes ", used_));
}

Elements ActivateAsNam(const Field& field, const Elements& x, int channels,
                       Network& network) {
  const std::string type = (field.is_object() ? field["type"] : field).Text();
  const auto allow = [&](absl::Span<const absl::string_view> keys) {
    if (field.is_object()) field.AllowOnly(keys);
  };
  if (type == "LeakyReLU") {
    allow({"type", "negative_slope"});
    return network.Prelu(x, SlopesOf(field));
  }
  if (type == "PReLU") {
    allow({"type", "negative_slope", "negative_slopes"});
    std::vector<float> slopes = SlopesOf(field);
    if (static_cast<int>(slopes.size()) == channels)
      slopes.resize(std::min(slopes.size(), x.size()));
    return network.Prelu(x, slopes);
  }
  if (type == "LeakyHardtanh" || type == "LeakyHardTanh") {
    allow({"type", "min_val", "max_val", "min_slope", "max_slope"});
    return LeakyHardTanh(field, x, network);
  }
  if (type == "Hardtanh") {
    // The trainer writes the bounds, and the engine takes them for granted.
    allow({"type", "min_val", "max_val"});
    if (field.is_object() &&
        (field["min_val"].Number(-1) != -1 || field["max_val"].Number(1) != 1))
      field.Refuse("is a Hardtanh whose bounds are not -1 and 1");
    return network.Apply(x, [&](Emitter& e) { return Clip(e, x, -1, 1); });
  }
  for (const char* same : {"Tanh", "ReLU", "Sigmoid", "Hardswish", "Softsign",
                           "SiLU", "Fasttanh"}) {
    if (type != same) continue;
    allow({"type"});
    if (type == "Fasttanh")
      return network.Apply(x, [&](Emitter& e) { return FastTanh(e, x); });
    return network.Activate(type == "SiLU" ? "Swish" : type, x);
  }
  field.Refuse(absl::StrCat("is the unknown ", Describe("activation", type)));
  return x;
}

}  // namespace sparse_matmul::internal::importer::amps
