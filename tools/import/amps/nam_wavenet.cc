#include "tools/import/amps/nam_wavenet.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"

namespace sparse_matmul::internal::importer::amps {
namespace {

// Of a layer as it is stored, and of the part that a slimmed model keeps.
struct Width {
  Width Doubled(bool twice) const {
    return twice ? Width{2 * full, 2 * kept} : *this;
  }

  int full = 1;
  int kept = 1;
};

Width Whole(int size) { return {size, size}; }

// Where a layer can scale and shift a value by the condition, in the order in
// which their weights are stored.
enum Film : uint8_t {
  kConvPre,
  kConvPost,
  kMixinPre,
  kMixinPost,
  kActivationPre,
  kActivationPost,
  kResidualPost,
  kSkipPost,
};
constexpr const char* kFilmKeys[] = {
    "conv_pre_film",         "conv_post_film",      "input_mixin_pre_film",
    "input_mixin_post_film", "activation_pre_film", "activation_post_film",
    "layer1x1_post_film",    "head1x1_post_film"};

// One value for all `count` layers, or a list with one for each.
std::vector<Field> ForEachLayer(const Field& field, size_t count) {
  std::vector<Field> fields =
      field.is_list() ? field.Items() : std::vector<Field>(count, field);
  if (fields.size() != count) {
    field.Refuse(
        absl::StrCat("has ", fields.size(), " items for ", count, " layers"));
    fields.resize(count, field);
  }
  return fields;
}

int KeptChannels(const Field& array, int channels, double quality) {
  const Field slimmable = array["slimmable"];
  if (!slimmable.present()) return channels;
  slimmable.AllowOnly({"method", "kwargs"});
  if (const std::string method = slimmable["method"].Text();
      method != "slice_channels_uniform") {
    slimmable.Refuse(
        absl::StrCat("has the unknown ", Describe("method", method)));
  }
  const auto pick = [&](size_t count) {
    return std::min(static_cast<size_t>(quality * static_cast<double>(count)),
                    count - 1);
  };
  const Field allowed = slimmable["kwargs"]["allowed_channels"];
  if (!allowed.present()) return static_cast<int>(pick(channels)) + 1;
  const std::vector<Field> sizes = allowed.Items();
  return sizes[pick(sizes.size())].Size(channels);
}

// An array of layers.
struct Array {
  Array(Field source, double quality) : field(std::move(source)) {
    std::vector<absl::string_view> keys = {
        "input_size", "condition_size", "channels",
        "bottleneck", "kernel_size",    "kernel_sizes",
        "dilations",  "activation",     "secondary_activation",
        "gated",      "gating_mode",    "head",
        "head_size",  "head_bias",      "layer1x1",
        "head1x1",    "groups_input",   "groups_input_mixin",
        "slimmable"};
    keys.insert(keys.end(), std::begin(kFilmKeys), std::end(kFilmKeys));
    field.AllowOnly(keys);
    const int full = field["channels"].Size(kMaxAmpChannels);
    channels = {full, KeptChannels(field, full, quality)};
    const int narrow = field["bottleneck"].Size(kMaxAmpChannels, full);
    bottleneck = {narrow, std::max(narrow * channels.kept / full, 1)};
    skip = bottleneck;
    if (const Field part = field["layer1x1"]; part.present()) {
      part.AllowOnly({"active", "groups"});
      has_residual = part["active"].Flag();
    }
    if (const Field part = field["head1x1"]; part.present()) {
      part.AllowOnly({"active", "groups", "out_channels"});
      has_skip_product = part["active"].Flag();
      if (has_skip_product)
        skip = Whole(part["out_channels"].Size(kMaxAmpChannels));
    }
  }

  Field field;
  Width channels;
  Width bottleneck;
  Width skip;
  bool has_residual = true;
  bool has_skip_product = false;
};

// What differs between the layers of an array.
struct Layer {
  int taps = 1;
  int dilation = 1;
  Field activation;
  Field secondary;
  bool gated = false;  // Or blended.
  bool blended = false;
};

std::vector<Layer> LayersOf(const Field& array) {
  const std::vector<Field> dilations = array["dilations"].Items();
  const size_t count = dilations.size();
  const bool has_list = array["kernel_sizes"].present();
  if (has_list && array["kernel_size"].present())
    array.Refuse("has both kernel_size and kernel_sizes");
  const auto each = [&](const char* key) {
    return ForEachLayer(array[key], count);
  };
  const auto taps = each(has_list ? "kernel_sizes" : "kernel_size");
  const auto activations = each("activation");
  // The older "gated" has no choice of gate.
  const auto secondaries = each(
      array["gating_mode"].present() ? "secondary_activation" : "gating_mode");
  const auto modes = each("gating_mode");
  const char* const usual = array["gated"].Flag(false) ? "gated" : "none";
  std::vector<Layer> layers;
  for (size_t i = 0; i < count; ++i) {
    const std::string mode = modes[i].Text(usual);
    if (mode != "none" && mode != "gated" && mode != "blended")
      modes[i].Refuse(absl::StrCat("is the unknown ", Describe("mode", mode)));
    layers.push_back({taps[i].Size(kMaxAmpReach),
                      dilations[i].Size(kMaxAmpReach), activations[i],
                      secondaries[i], mode != "none", mode == "blended"});
  }
  return layers;
}

class Reader {
 public:
  Reader(const WaveNetSource& source, const Elements& condition,
         NamWeights& weights, Network& network)
      : source_(source),
        condition_(condition),
        weights_(weights),
        network_(network) {}

  Elements Read(const Elements& input) {
    const Field& config = source_.config;
    config.AllowOnly(
        {"layers", "head", "head_scale", "condition_dsp", "in_channels"});
    std::vector<Array> arrays;
    for (const Field& field : config["layers"].Items())
      arrays.emplace_back(field, source_.quality);
    x_ = input;
    Width width = Whole(static_cast<int>(input.size()));
    for (size_t i = 0; i < arrays.size() && network_.ok(); ++i) {
      name_ = absl::StrCat(source_.prefix, "layers.", i);
      ReadArray(arrays[i], width,
                i + 1 < arrays.size() ? &arrays[i + 1] : nullptr);
      width = arrays[i].channels;
    }
    if (!network_.ok()) return input;
    return ReadFinalHead(config["head"]);
  }

 private:
  // Takes a kernel's weights, and keeps their leading rows and columns.
  Kernel Take(Width out, Width in, bool bias, const Field& groups, int taps = 1,
              int dilation = 1) {
    Kernel kernel = weights_.Take(
        {out.full, in.full, taps, dilation, groups.Size(kMaxAmpChannels, 1)},
        bias);
    if (out.kept == out.full && in.kept == in.full) return kernel;
    if (kernel.groups > 1) groups.Refuse("is above 1, so it cannot be slimmed");
    std::vector<float> kept;
    for (int64_t i = 0; network_.ok() && i < int64_t{out.kept} * taps; ++i) {
      const float* const row = &kernel.weights[i * in.full];
      kept.insert(kept.end(), row, row + in.kept);
    }
    if (bias) kernel.bias.resize(out.kept);
    return {out.kept, in.kept, taps, dilation, 1, kept, kernel.bias};
  }

  Elements Apply(const char* part, const Kernel& kernel, const Elements& x) {
    network_.Name(absl::StrCat(name_, ".", part));
    return network_.Convolve(kernel, x);
  }

  // An absent field, which means one group.
  Field NoGroups() const { return source_.config["groups"]; }

  Width ConditionWidth() const {
    return Whole(static_cast<int>(condition_.size()));
  }

  static void ExpectSize(const Field& field, int size) {
    if (field.Size(kMaxAmpChannels) != size)
      field.Refuse(
          absl::StrCat("is not ", size, ", which is what it is given"));
  }

  void ReadArray(const Array& array, Width input, const Array* next) {
    const Field& field = array.field;
    ExpectSize(field["input_size"], input.full);
    ExpectSize(field["condition_size"], ConditionWidth().full);
    x_ = Apply("entry", Take(array.channels, input, false, NoGroups()), x_);
    const std::string name = name_;
    const std::vector<Layer> layers = LayersOf(field);
    for (size_t i = 0; i < layers.size() && network_.ok(); ++i) {
      name_ = absl::StrCat(name, ".", i);
      ReadLayer(array, layers[i]);
    }
    name_ = name;
    if (!network_.ok()) return;

    const Field head = field["head"];
    const bool plain = !head.present();
    if (!plain)
      head.AllowOnly({"out_channels", "kernel_size", "bias", "head_dilation"});
    Width out = Whole((plain ? field["head_size"] : head["out_channels"])
                          .Size(kMaxAmpChannels));
    if (next != nullptr && out.full == next->skip.full) out = next->skip;
    skips_ = Apply(
        "head",
        Take(out, array.skip,
             (plain ? field["head_bias"] : head["bias"]).Flag(), NoGroups(),
             plain ? 1 : head["kernel_size"].Size(kMaxAmpReach),
             head["head_dilation"].Size(kMaxAmpReach, 1)),
        skips_);
  }

  void TakeFilms(const Array& array, Width z) {
    const std::optional<Width> widths[] = {
        array.channels,
        z,
        ConditionWidth(),
        z,
        z,
        array.bottleneck,
        array.has_residual ? std::optional(array.channels) : std::nullopt,
        array.has_skip_product ? std::optional(array.skip) : std::nullopt};
    for (size_t i = 0; i < films_.size(); ++i) {
      films_[i].reset();
      const Field film = array.field[kFilmKeys[i]];
      if (!film.is_object()) {
        if (film.Flag(false)) film.Refuse("is not an object");
        continue;
      }
      film.AllowOnly({"active", "shift", "groups"});
      const std::optional<Width>& width = widths[i];
      if (!film["active"].Flag(true) || !width.has_value()) continue;
      films_[i] = Take(width->Doubled(film["shift"].Flag(true)),
                       ConditionWidth(), true, film["groups"]);
    }
  }

  Elements Modulate(Film film, const Elements& x) {
    const std::optional<Kernel>& kernel = films_[film];
    if (!kernel.has_value()) return x;
    const Elements terms = Apply(kFilmKeys[film], *kernel, condition_);
    if (terms.size() != 2 * x.size()) return network_.Scale(x, terms);
    const Elements scaled = network_.Scale(x, network_.Half(terms, 0));
    return network_.Add(scaled, network_.Half(terms, 1));
  }

  Elements Activate(const Layer& layer, const Elements& z, int channels) {
    network_.Name(name_ + ".activation");
    if (!layer.gated)
      return ActivateAsNam(layer.activation, z, channels, network_);
    const Elements first = network_.Half(z, 0);
    const Elements second = network_.Half(z, 1);
    const Elements active =
        ActivateAsNam(layer.activation, first, channels, network_);
    const Elements gate =
        layer.secondary.present()
            ? ActivateAsNam(layer.secondary, second, channels, network_)
            : network_.Activate("Sigmoid", second);
    if (!layer.blended) return network_.Scale(active, gate);
    const Elements change =
        network_.Combine(BinaryFunction::kSubtract, active, first);
    return network_.Add(first, network_.Scale(change, gate));
  }

  void ReadLayer(const Array& array, const Layer& layer) {
    const Field& field = array.field;
    const Width inner = array.bottleneck;
    const Width z = inner.Doubled(layer.gated);
    const Kernel conv = Take(z, array.channels, true, field["groups_input"],
                             layer.taps, layer.dilation);
    const Kernel mixin =
        Take(z, ConditionWidth(), false, field["groups_input_mixin"]);
    Kernel residual;
    Kernel skip;
    if (array.has_residual)
      residual = Take(array.channels, inner, true, field["layer1x1"]["groups"]);
    if (array.has_skip_product)
      skip = Take(array.skip, inner, true, field["head1x1"]["groups"]);
    TakeFilms(array, z);

    const Elements convolved =
        Modulate(kConvPost, Apply("conv", conv, Modulate(kConvPre, x_)));
    const Elements mixed = Modulate(
        kMixinPost, Apply("mixin", mixin, Modulate(kMixinPre, condition_)));
    const Elements a = Modulate(
        kActivationPost,
        Activate(layer,
                 Modulate(kActivationPre, network_.Add(convolved, mixed)),
                 inner.full));
    const Elements skipped =
        array.has_skip_product ? Modulate(kSkipPost, Apply("head1x1", skip, a))
                               : a;
    skips_ = skips_.empty() ? skipped : network_.Add(skips_, skipped);
    if (!array.has_residual) return;
    const Elements change = Apply("layer1x1", residual, a);
    // The engine stores this FiLM for every layer, and applies it only here.
    x_ = network_.Add(x_,
                      layer.blended ? Modulate(kResidualPost, change) : change);
  }

  // The scale is stored after this head, and applied before it.
  Elements ReadFinalHead(const Field& head) {
    name_ = source_.prefix + "head";
    std::vector<Kernel> kernels;
    if (head.present()) {
      head.AllowOnly({"in_channels", "channels", "out_channels", "kernel_sizes",
                      "activation"});
      Width in = Whole(static_cast<int>(skips_.size()));
      if (head["in_channels"].present())
        ExpectSize(head["in_channels"], in.full);
      const std::vector<Field> sizes = head["kernel_sizes"].Items();
      for (const Field& taps : sizes) {
        const Width out = Whole(
            head[&taps == &sizes.back() ? "out_channels" : "channels"].Size(
                kMaxAmpChannels));
        kernels.push_back(
            Take(out, in, true, NoGroups(), taps.Size(kMaxAmpReach)));
        in = out;
      }
    }
    network_.Name(source_.prefix + "scale");
    Elements y = network_.Scale(skips_, weights_.TakeOne());
    for (size_t i = 0; i < kernels.size(); ++i) {
      y = Apply(
          absl::StrCat(i).c_str(), kernels[i],
          ActivateAsNam(head["activation"], y, kernels[i].inputs, network_));
    }
    return y;
  }

  const WaveNetSource& source_;
  const Elements& condition_;
  NamWeights& weights_;
  Network& network_;

  std::string name_;
  Elements x_;
  Elements skips_;
  std::array<std::optional<Kernel>, std::size(kFilmKeys)> films_;
};

}  // namespace

Elements ReadNamWaveNet(const WaveNetSource& source, const Elements& input,
                        const Elements& condition, NamWeights& weights,
                        Network& network) {
  return Reader(source, condition, weights, network).Read(input);
}

}  // namespace sparse_matmul::internal::importer::amps
