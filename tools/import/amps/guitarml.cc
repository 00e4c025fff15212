// GuitarML's two forms: the state dict of a recurrent model, as Proteus and
// NeuralPi have it, and SmartAmp's WaveNet.

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "tools/import/amps/readers.h"

namespace sparse_matmul::internal::importer::amps {
namespace {

// SmartAmp's arrays, by layer and name. Each has to be used.
class Variables {
 public:
  Variables(Field list, Network& network)
      : list_(std::move(list)), network_(network) {
    for (const Field& item : list_.Items()) {
      item.AllowOnly({"layer_idx", "name", "data"});
      const Key key = {item["layer_idx"].Number(), item["name"].Text()};
      if (!unused_.emplace(key, item).second) item.Refuse("is given twice");
    }
  }

  // With the arrays "W" and "b", each followed by `suffix`.
  Elements Convolve(int layer, const std::string& suffix, Kernel kernel,
                    const Elements& x) {
    const int64_t cols = int64_t{kernel.taps} * kernel.inputs;
    kernel.weights =
        Transpose(Take({layer, "W" + suffix}, cols * kernel.outputs), cols);
    kernel.bias = Take({layer, "b" + suffix}, kernel.outputs);
    network_.Name(absl::StrCat("layer.", layer, suffix));
    return network_.Convolve(kernel, x);
  }

  void CheckUsedUp() const {
    for (const auto& [key, item] : unused_) {
      item.Refuse(absl::StrCat("is the unknown ", Describe("array", key.second),
                               " of layer ", key.first));
    }
  }

 private:
  using Key = std::pair<double, std::string>;

  std::vector<float> Take(const Key& key, int64_t size) {
    const auto found = unused_.extract(key);
    if (!found.empty()) return found.mapped()["data"].Floats({size});
    list_.Refuse(absl::StrCat("lacks the ", Describe("array", key.second),
                              " of layer ", key.first));
    return {};
  }

  Field list_;
  Network& network_;
  std::map<Key, Field> unused_;
};

}  // namespace

Elements ReadGuitarMlRnn(const Field& file, Amp& amp) {
  Network& network = amp.network;
  const Field model = file["model_data"];
  model.AllowOnly({"model", "unit_type", "input_size", "hidden_size",
                   "output_size", "num_layers", "skip", "bias_fl",
                   "samplerate"});
  amp.SetSampleRate(model["samplerate"]);
  amp.NoteOtherKeys(file, {"model_data", "state_dict", "metadata"});
  for (const auto& [key, field] : file.Members()) {
    if (key != "model_data" && key != "state_dict")
      amp.AddMetadata(key == "metadata" ? "" : key, field);
  }
  if (const std::string name = model["model"].Text("SimpleRNN");
      name != "SimpleRNN")
    model.Refuse(absl::StrCat("is of the unknown ", Describe("model", name)));
  const std::string unit = model["unit_type"].Text();
  if (unit != "LSTM" && unit != "GRU")
    model.Refuse(absl::StrCat("has the unknown ", Describe("unit_type", unit)));

  const Field tensors = file["state_dict"];
  std::set<std::string> used;
  const auto matrix = [&](const std::string& weight, const std::string& bias,
                          int rows, int cols, bool has_bias) {
    used.insert(weight);
    Weights weights =
        MatrixOf(rows, cols, tensors[weight].Floats({rows, cols}), {});
    if (has_bias)
      weights.bias = tensors[*used.insert(bias).first].Floats({rows});
    return weights;
  };
  const int units = model["hidden_size"].Size(kMaxAmpChannels);
  const int rows = (unit == "LSTM" ? 4 : 3) * units;
  const Elements input =
      network.Input(model["input_size"].Size(kMaxAmpChannels));
  Elements x = input;
  const int layers = model["num_layers"].Size(kMaxAmpItems, 1);
  for (int i = 0; i < layers && network.ok(); ++i) {
    const auto part = [&](const char* kind, int cols) {
      return matrix(absl::StrCat("rec.weight_", kind, i),
                    absl::StrCat("rec.bias_", kind, i), rows, cols, true);
    };
    network.Name(absl::StrCat("rec.", i));
    Weights first = part("ih_l", static_cast<int>(x.size()));
    x = network.Recur(std::move(first), part("hh_l", units), x);
  }
  network.Name("lin");
  // Trainers differ in whether they heed bias_fl, so the tensor decides.
  x = network.Multiply(
      matrix("lin.weight", "lin.bias",
             model["output_size"].Size(kMaxAmpChannels, 1), units,
             model["bias_fl"].Flag(true) || tensors["lin.bias"].present()),
      x);
  tensors.AllowOnly(std::vector<absl::string_view>(used.begin(), used.end()));
  network.Name("skip");
  if (!model["skip"].Flag(false)) return x;
  return network.Add(x, Elements(x.size(), input[0]));
}

Elements ReadSmartAmp(const Field& file, Amp& amp) {
  Network& network = amp.network;
  amp.NoteOtherKeys(
      file, {"level_adjust", "activation", "output_channels", "input_channels",
             "residual_channels", "filter_width", "dilations", "variables"});
  const std::string activation = file["activation"].Text();
  const bool soft = activation == "softgated";
  const bool gated = soft || activation == "gated";
  if (!gated && activation != "tanh" && activation != "relu" &&
      activation != "sigmoid" && activation != "softsign") {
    file.Refuse(
        absl::StrCat("has the unknown ", Describe("activation", activation)));
  }
  const int inputs = file["input_channels"].Size(kMaxAmpChannels, 1);
  const int channels = file["residual_channels"].Size(kMaxAmpChannels);
  const int taps = file["filter_width"].Size(kMaxAmpReach);
  Variables variables(file["variables"], network);
  Elements x =
      variables.Convolve(-1, "", {channels, inputs}, network.Input(inputs));
  Elements skips;
  int layer = 0;
  for (const Field& dilation : file["dilations"].Items()) {
    const Elements z = variables.Convolve(layer, "_conv",
                                          {(gated ? 2 : 1) * channels, channels,
                                           taps, dilation.Size(kMaxAmpReach)},
                                          x);
    Elements a = network.Activate(soft    ? "softsign"
                                  : gated ? "tanh"
                                          : activation,
                                  gated ? network.Half(z, 0) : z);
    if (gated)
      a = network.Scale(a, network.Activate(soft ? "softsign" : "sigmoid",
                                            network.Half(z, 1)));
    skips.insert(skips.end(), a.begin(), a.end());
    x = network.Add(
        x, variables.Convolve(layer++, "_out", {channels, channels}, a));
  }
  const Elements y = variables.Convolve(
      layer, "",
      {file["output_channels"].Size(kMaxAmpChannels, 1), layer * channels},
      skips);
  variables.CheckUsedUp();
  network.Name("level_adjust");
  const double gain = file["level_adjust"].Number(0);
  return gain == 0 ? y : network.Scale(y, gain);
}

}  // namespace sparse_matmul::internal::importer::amps
