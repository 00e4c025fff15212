// The JSON of RTNeural, and what AIDA-X adds to it. Weights lie as in Keras.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "tools/import/amps/readers.h"
#include "tools/import/front/layers/normalization.h"

namespace sparse_matmul::internal::importer::amps {
namespace {

constexpr int kMostInStep = 16 * kMaxAmpChannels;

// The values in a step. A shape of four axes ends with features and filters.
int SizeOf(const Field& shape) {
  const std::vector<Field> axes = shape.Items();
  const int last = axes.back().Size(kMaxAmpChannels);
  if (axes.size() != 4) return last;
  return last * axes[2].Size(kMostInStep / last);
}

// Keras's input layer is exported as unknown, with a list of shapes.
bool IsInputLayer(const Field& layer) {
  return layer["type"].Text() == "unknown" &&
         layer["shape"].Items()[0].is_list() &&
         layer["weights"].AsJson() == "[]";
}

// A number, or a list of one.
int OneSize(const Field& field, std::optional<int> otherwise = std::nullopt) {
  if (!field.is_list()) return field.Size(kMaxAmpReach, otherwise);
  const std::vector<Field> items = field.Items();
  if (items.size() > 1) field.Refuse("has more than one number");
  return items[0].Size(kMaxAmpReach);
}

class LayerReader {
 public:
  LayerReader(Field layer, Elements x, Amp& amp)
      : layer_(std::move(layer)),
        x_(std::move(x)),
        inputs_(static_cast<int>(x_.size())),
        outputs_(SizeOf(layer_["shape"])),
        amp_(amp),
        network_(amp.network) {}

  Elements Read(size_t number) {
    const std::string type = layer_["type"].Text();
    network_.Name(absl::StrCat(type, ".", number));
    Elements y = ReadAs(type);
    if (static_cast<int>(y.size()) != outputs_) {
      layer_["shape"].Refuse(absl::StrCat(
          "has ", outputs_, " values, but the layer gives ", y.size()));
    }
    if (type != "lstm" && type != "gru") return Activate(y);
    if (const std::string name = layer_["activation"].Text("");
        !name.empty() && name != "tanh") {
      amp_.notes.push_back(absl::StrCat("Layer ", number, " names the ",
                                        Describe("activation", name),
                                        ". As in RTNeural, it uses tanh."));
    }
    return y;
  }

 private:
  Elements ReadAs(const std::string& type) {
    if (type == "dense" || type == "time-distributed-dense") return ReadDense();
    if (type == "lstm" || type == "gru") return ReadCell(type == "lstm");
    if (type == "conv1d") return ReadConv1d();
    if (type == "conv2d") return ReadConv2d();
    if (type == "batchnorm" || type == "batchnorm2d") return ReadNorm();
    if (type == "prelu") {
      Allow({});
      return network_.Prelu(x_, Arrays(1, 1)[0].Floats());
    }
    if (type == "activation") {
      Allow({});
    } else {
      layer_["type"].Refuse(
          absl::StrCat("is the unknown ", Describe("layer", type)));
    }
    return x_;
  }

  void Allow(std::vector<absl::string_view> keys) const {
    keys.insert(keys.end(), {"type", "name", "shape", "activation", "weights"});
    layer_.AllowOnly(keys);
  }

  // It has `most` items, of which those past the file's are absent.
  std::vector<Field> Arrays(size_t least, size_t most) const {
    const Field weights = layer_["weights"];
    std::vector<Field> arrays = weights.Items();
    if (arrays.size() < least || arrays.size() > most)
      weights.Refuse(
          absl::StrCat("has ", arrays.size(), " arrays, not ", most));
    arrays.resize(most, layer_[""]);
    return arrays;
  }

  static std::vector<float> BiasOf(const Field& field, int size) {
    return field.present() ? field.Floats({size}) : std::vector<float>();
  }

  Elements Activate(const Elements& x) {
    const Field field = layer_["activation"];
    const std::string name = field.Text("");
    if (name.empty() || name == "linear") return x;
    if (name == "softmax") {
      return network_.ApplyLayer(
          x, [](const Context& context, const Tensor& t) {
            return Softmax(context, t, {0}, /*logarithm=*/false);
          });
    }
    if (name == "tanh" || name == "relu" || name == "sigmoid" || name == "elu")
      return network_.Activate(name, x);
    field.Refuse(absl::StrCat("is the unknown ", Describe("activation", name)));
    return x;
  }

  Elements ReadDense() {
    Allow({});
    const std::vector<Field> arrays = Arrays(1, 2);
    Kernel kernel{outputs_, inputs_};
    kernel.weights = Transpose(arrays[0].Floats({inputs_, outputs_}), inputs_);
    kernel.bias = BiasOf(arrays[1], outputs_);
    return network_.Convolve(kernel, x_);
  }

  Elements ReadCell(bool lstm) {
    Allow({});
    const std::vector<Field> arrays = Arrays(3, 3);
    const int units = outputs_;
    const int rows = (lstm ? 4 : 3) * units;
    const auto matrix = [&](const Field& field, int cols) {
      return MatrixOf(rows, cols, Transpose(field.Floats({cols, rows}), cols),
                      {});
    };
    Weights input = matrix(arrays[0], inputs_);
    Weights recurrent = matrix(arrays[1], units);
    input.bias = arrays[2].Floats({lstm ? 1 : 2, rows});
    if (!lstm && network_.ok()) {
      recurrent.bias.assign(input.bias.begin() + rows, input.bias.end());
      input.bias.resize(rows);
      // Keras has the update gate before the reset gate.
      for (auto* all :
           {&input.values, &input.bias, &recurrent.values, &recurrent.bias}) {
        const auto gate = static_cast<ptrdiff_t>(all->size() / 3);
        std::swap_ranges(all->begin(), all->begin() + gate,
                         all->begin() + gate);
      }
    }
    return network_.Recur(std::move(input), std::move(recurrent), x_);
  }

  Elements ReadConv1d() {
    Allow({"kernel_size", "dilation", "groups", "strides"});
    if (OneSize(layer_["strides"], 1) != 1)
      layer_["strides"].Refuse("is not 1, so a step would not be one sample");
    const std::vector<Field> arrays = Arrays(1, 2);
    Kernel kernel{outputs_, inputs_, OneSize(layer_["kernel_size"]),
                  OneSize(layer_["dilation"], 1), OneSize(layer_["groups"], 1)};
    const int width = std::max(inputs_ / kernel.groups, 1);
    kernel.weights = Transpose(arrays[0].Floats({kernel.taps, width, outputs_}),
                               int64_t{kernel.taps} * width);
    kernel.bias = BiasOf(arrays[1], outputs_);
    return network_.Convolve(kernel, x_);
  }

  // It is causal in time, and slides along the features within a step.
  Elements ReadConv2d() {
    Allow({"kernel_size_time", "kernel_size_feature", "dilation", "strides",
           "num_filters_in", "num_features_in", "num_filters_out", "padding"});
    const auto size = [&](const char* key) -> int64_t {
      return layer_[key].Size(kMaxAmpChannels);
    };
    const int64_t taps = size("kernel_size_time");
    const int64_t span = size("kernel_size_feature");
    const int64_t dilation = OneSize(layer_["dilation"]);
    const int64_t stride = size("strides");
    const int64_t features = size("num_features_in");
    const int64_t in = size("num_filters_in");
    const int64_t out = size("num_filters_out");
    const std::string padding = layer_["padding"].Text();
    const bool same = padding == "same";
    if (!same && padding != "valid")
      layer_.Refuse(
          absl::StrCat("has the unknown ", Describe("padding", padding)));
    if (features * in != inputs_ || (!same && span > features))
      layer_.Refuse(absl::StrCat("does not fit its ", inputs_, " inputs"));
    const int64_t positions = (features - (same ? 1 : span)) / stride + 1;
    const int64_t cols = taps * span * in;
    if (positions * cols > kMaxAmpValues)
      layer_.Refuse(absl::StrCat("reads more than ", kMaxAmpValues, " values"));
    const std::vector<Field> arrays = Arrays(1, 2);
    const Weights weights{
        1, out, cols, Transpose(arrays[0].Floats({taps, span, in, out}), cols),
        BiasOf(arrays[1], static_cast<int>(out))};
    const Elements frames = network_.WithPast(x_, (taps - 1) * dilation);
    if (!network_.ok()) return x_;
    const int64_t before =
        same
            ? std::max<int64_t>((positions - 1) * stride + span - features, 0) /
                  2
            : 0;
    Elements windows;
    for (int64_t position = 0; position < positions; ++position) {
      std::vector<int64_t> along;
      for (int64_t k = 0; k < span; ++k) {
        const int64_t feature = position * stride + k - before;
        along.push_back(feature >= 0 && feature < features ? feature * in
                                                           : kOutside);
      }
      const Elements window =
          Pick(frames, {Steps(taps, dilation * inputs_), along, Steps(in, 1)});
      windows.insert(windows.end(), window.begin(), window.end());
    }
    return network_.Multiply(weights, windows);
  }

  Elements ReadNorm() {
    Allow({"epsilon", "num_filters_in", "num_features_in"});
    const int size = layer_["num_filters_in"].Size(kMaxAmpChannels, inputs_);
    if (inputs_ % size != 0)
      layer_.Refuse(absl::StrCat("does not fit its ", inputs_, " inputs"));
    // The scale and the shift may both be left out.
    const bool affine = layer_["weights"].Items().size() != 2;
    std::vector<std::vector<float>> lists;
    if (!affine)
      lists = {std::vector<float>(size, 1), std::vector<float>(size)};
    for (const Field& array : affine ? Arrays(4, 4) : Arrays(2, 2))
      lists.push_back(array.Floats({size}));
    return network_.Normalize(x_, lists[0], lists[1], lists[2], lists[3],
                              layer_["epsilon"].Number());
  }

  const Field layer_;
  const Elements x_;
  const int inputs_;
  const int outputs_;
  Amp& amp_;
  Network& network_;
};

double GainOf(const Field& decibels) {
  constexpr double kMost = 200;
  const double number = decibels.Number(0);
  if (std::abs(number) <= kMost) return std::pow(10, number / 20);
  decibels.Refuse(absl::StrCat("is not within ", kMost, " dB"));
  return 1;
}

void ReadDescription(const Field& file, Amp& amp) {
  constexpr absl::string_view kOfTheModel[] = {
      "in_shape", "layers",      "in_skip",     "in_gain",
      "out_gain", "input_batch", "output_batch"};
  for (const auto& [key, field] : file.Members()) {
    if (absl::c_linear_search(kOfTheModel, key)) continue;
    amp.AddMetadata(key == "metadata" ? "" : key, field);
  }
  std::vector<absl::string_view> own(std::begin(kOfTheModel),
                                     std::end(kOfTheModel));
  own.insert(own.end(), {"metadata", "samplerate", "sample_rate"});
  amp.NoteOtherKeys(file, own);
  amp.SetSampleRate(file["samplerate"]);
  amp.SetSampleRate(file["sample_rate"]);
  if (file["metadata"].is_object())
    amp.SetSampleRate(file["metadata"]["samplerate"]);

  // RTNeural's own files have none of these, and start from zeros.
  for (const char* key : {"in_skip", "in_gain", "out_gain", "input_batch",
                          "samplerate", "metadata"}) {
    constexpr int64_t kSilenceOfAidaX = 2048;
    if (file[key].present()) amp.silence = kSilenceOfAidaX;
  }
}

}  // namespace

Elements ReadRtNeural(const Field& file, Amp& amp) {
  Network& network = amp.network;
  ReadDescription(file, amp);
  Elements x = network.Input(SizeOf(file["in_shape"]));
  network.Name("in_gain");
  const Elements audio = network.Scale({x[0]}, GainOf(file["in_gain"]));
  x[0] = audio[0];
  const std::vector<Field> layers = file["layers"].Items();
  for (size_t i = IsInputLayer(layers[0]) ? 1 : 0;
       i < layers.size() && network.ok(); ++i)
    x = LayerReader(layers[i], x, amp).Read(i);
  network.Name("in_skip");
  if (file["in_skip"].Flag(false)) x = network.Add(x, audio);
  network.Name("out_gain");
  return network.Scale(x, GainOf(file["out_gain"]));
}

}  // namespace sparse_matmul::internal::importer::amps
