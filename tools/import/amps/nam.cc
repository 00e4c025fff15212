// The files of Neural Amp Modeler.

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "tools/import/amps/nam_parts.h"
#include "tools/import/amps/nam_wavenet.h"
#include "tools/import/amps/readers.h"

namespace sparse_matmul::internal::importer::amps {
namespace {

void CheckVersion(const Field& field) {
  const std::string version = field.Text();
  const std::vector<std::string> parts =
      absl::StrSplit(version, absl::MaxSplits('.', 2));
  int minor = 0;
  if (parts.size() != 3 || parts[0] != "0" ||
      !absl::SimpleAtoi(parts[1], &minor) || minor < 5 || minor > 7) {
    field.Refuse(absl::StrCat(Describe("is", version),
                              ", and only 0.5 to 0.7 are read"));
  }
}

class Reader {
 public:
  explicit Reader(Amp& amp) : amp_(amp), network_(amp.network) {}

  Elements ReadFile(const Field& file) {
    amp_.NoteOtherKeys(file, {"version", "architecture", "config", "weights",
                              "sample_rate", "metadata", "notes"});
    Elements output = Read(file, {}, "", quality());
    // Its engine gives a recurrent model half a second.
    constexpr double kUsualRate = 48000;
    const double rate = amp_.sample_rate > 0 ? amp_.sample_rate : kUsualRate;
    amp_.silence = (recurrent_ ? static_cast<int64_t>(rate / 2) : 0) +
                   (settles_ ? network_.reach() + 1 : 0);
    return output;
  }

 private:
  double quality() const { return amp_.quality.value_or(1); }

  // NOLINTBEGIN(misc-no-recursion): the depth of the file is bounded.

  // `input` is empty for the outermost model, which adds its own. Only that one
  // is slimmed, to `width`.
  Elements Read(const Field& model, Elements input, const std::string& prefix,
                double width = 1) {
    CheckVersion(model["version"]);
    amp_.SetSampleRate(model["sample_rate"]);
    if (input.empty()) amp_.AddMetadata("", model["metadata"]);
    const Field config = model["config"];
    const std::string kind = model["architecture"].Text();
    if (kind == "SlimmableContainer")
      return Read(ChooseSubmodel(config), std::move(input), prefix);

    const int usual =
        kind == "LSTM" ? config["input_size"].Size(kMaxAmpChannels) : 1;
    if (input.empty())
      input =
          network_.Input(config["in_channels"].Size(kMaxAmpChannels, usual));
    NamWeights weights(model["weights"]);
    Elements output = input;
    if (kind == "WaveNet") {
      output = ReadWaveNet({config, prefix, width}, input, weights);
    } else if (kind == "LSTM") {
      output = ReadLstm(config, prefix, input, weights);
    } else if (kind == "ConvNet") {
      output = ReadConvNet(config, prefix, input, weights);
    } else if (kind == "Linear") {
      output = ReadLinear(config, prefix, input, weights);
    } else {
      model["architecture"].Refuse(
          absl::StrCat("is the unknown ", Describe("kind of model", kind)));
    }
    weights.CheckUsedUp();
    return output;
  }

  Elements ReadWaveNet(const WaveNetSource& source, const Elements& input,
                       NamWeights& weights) {
    settles_ = true;
    for (const Field& array : source.config["layers"].Items())
      amp_.has_sizes |= array["slimmable"].present();
    const Field nested = source.config["condition_dsp"];
    const Elements condition =
        nested.present() ? Read(nested, input, source.prefix + "condition.")
                         : input;
    return ReadNamWaveNet(source, input, condition, weights, network_);
  }

  // NOLINTEND(misc-no-recursion)

  Field ChooseSubmodel(const Field& config) {
    amp_.has_sizes = true;
    config.AllowOnly({"submodels"});
    const std::vector<Field> submodels = config["submodels"].Items();
    std::vector<double> bounds;
    for (const Field& submodel : submodels) {
      submodel.AllowOnly({"max_value", "model"});
      bounds.push_back(submodel["max_value"].Number());
    }
    if (!std::is_sorted(bounds.begin(), bounds.end()))
      config["submodels"].Refuse("is not in order of max_value");
    size_t chosen = amp_.quality.has_value() ? 0 : bounds.size() - 1;
    while (chosen + 1 < bounds.size() && quality() >= bounds[chosen]) ++chosen;
    amp_.notes.push_back(
        absl::StrCat("This is size ", chosen + 1, " of the ", bounds.size(),
                     " in the file. A quality from 0 to 1 picks among them."));
    return submodels[chosen]["model"];
  }

  Elements ReadHead(const Field& config, const std::string& prefix,
                    const Elements& x, NamWeights& weights) {
    network_.Name(prefix + "head");
    const int outputs = config["out_channels"].Size(kMaxAmpChannels, 1);
    return network_.Convolve(
        weights.Take({outputs, static_cast<int>(x.size())}, /*bias=*/true), x);
  }

  Elements ReadLstm(const Field& config, const std::string& prefix, Elements x,
                    NamWeights& weights) {
    recurrent_ = true;
    config.AllowOnly({"input_size", "hidden_size", "num_layers", "in_channels",
                      "out_channels"});
    const int units = config["hidden_size"].Size(kMaxAmpChannels);
    const int rows = 4 * units;
    int inputs = config["input_size"].Size(kMaxAmpChannels);
    const int layers = config["num_layers"].Size(kMaxAmpItems);
    for (int i = 0; i < layers && network_.ok(); ++i, inputs = units) {
      network_.Name(absl::StrCat(prefix, "lstm.", i));
      const std::vector<float> both =
          weights.Take(int64_t{rows} * (inputs + units));
      Weights input = MatrixOf(rows, inputs, {}, weights.Take(rows));
      Weights recurrent = MatrixOf(rows, units, {}, {});
      for (size_t k = 0; k < both.size(); ++k) {
        const bool is_input = static_cast<int>(k % (inputs + units)) < inputs;
        (is_input ? input : recurrent).values.push_back(both[k]);
      }
      std::vector<float> hidden = weights.Take(units);
      x = network_.Recur(std::move(input), std::move(recurrent), x,
                         std::move(hidden), weights.Take(units));
    }
    return ReadHead(config, prefix, x, weights);
  }

  Elements ReadConvNet(const Field& config, const std::string& prefix,
                       Elements x, NamWeights& weights) {
    settles_ = true;
    config.AllowOnly({"channels", "dilations", "batchnorm", "activation",
                      "groups", "in_channels", "out_channels"});
    const int channels = config["channels"].Size(kMaxAmpChannels);
    const int groups = config["groups"].Size(kMaxAmpChannels, 1);
    const bool normalizes = config["batchnorm"].Flag();
    int block = 0;
    for (const Field& dilation : config["dilations"].Items()) {
      network_.Name(absl::StrCat(prefix, "blocks.", block++));
      x = network_.Convolve(
          weights.Take({channels, static_cast<int>(x.size()), /*taps=*/2,
                        dilation.Size(kMaxAmpReach), groups},
                       !normalizes),
          x);
      if (normalizes) {
        const std::vector<float> mean = weights.Take(channels);
        const std::vector<float> variance = weights.Take(channels);
        const std::vector<float> scale = weights.Take(channels);
        const std::vector<float> shift = weights.Take(channels);
        x = network_.Normalize(x, scale, shift, mean, variance,
                               weights.TakeOne());
      }
      x = ActivateAsNam(config["activation"], x, channels, network_);
    }
    return ReadHead(config, prefix, x, weights);
  }

  // An impulse response.
  Elements ReadLinear(const Field& config, const std::string& prefix,
                      const Elements& x, NamWeights& weights) {
    config.AllowOnly({"receptive_field", "bias", "implementation",
                      "in_channels", "out_channels"});
    config["out_channels"].Size(1, 1);
    network_.Name(prefix + "linear");
    Kernel kernel =
        weights.Take({1, 1, config["receptive_field"].Size(kMaxAmpReach)},
                     config["bias"].Flag());
    std::reverse(kernel.weights.begin(), kernel.weights.end());
    return network_.Convolve(kernel, x);
  }

  Amp& amp_;
  Network& network_;
  bool recurrent_ = false;
  bool settles_ = false;  // Some history is not zero in silence.
};

}  // namespace

Elements ReadNam(const Field& file, Amp& amp) {
  return Reader(amp).ReadFile(file);
}

}  // namespace sparse_matmul::internal::importer::amps
