#include "tools/cli/command_line.h"

#include <cmath>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/cli/bench.h"
#include "tools/cli/convert.h"
#include "tools/cli/inspect.h"
#include "tools/cli/onnx_flags.h"
#include "tools/cli/progress_printer.h"
#include "tools/cli/report.h"
#include "tools/cli/run.h"
#include "tools/files/write_file.h"

namespace sparse_matmul::internal {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

template <typename Choice>
std::pair<std::string, Choice> Named(const Choice& choice) {
  return {NameOf(choice), choice};
}
template <typename Choice>
std::pair<std::string, Choice> Named(
    const std::pair<const char*, Choice>& choice) {
  return choice;
}

// Adds a flag that sets `target` to one of `choices`, by its name.
template <typename Target, typename Choices>
CLI::Option* AddChoice(CLI::App& command, const char* flag, Target& target,
                       const Choices& choices, const char* help) {
  std::map<std::string, Target> by_name;
  for (const auto& choice : choices) by_name.insert(Named(choice));
  return command
      .add_option_function<std::string>(
          flag,
          [&target, by_name](const std::string& name) {
            target = by_name.at(name);
          },
          help)
      ->check(CLI::IsMember(by_name));
}

void AddModel(CLI::App& command, std::string& model) {
  command.add_option("MODEL", model, "A file written by convert")
      ->required()
      ->type_name("FILE");
}

void AddThreads(CLI::App& command, StreamOptions& options) {
  command
      .add_option("--threads", options.threads,
                  absl::StrCat("The most threads to use (default ",
                               options.threads, "). A small model uses fewer"))
      ->check(CLI::Range(1, kMaxThreads));
  command.add_flag("--exact-threads", options.exact_threads,
                   "Use all of --threads, even if that is slower");
}

void AddDevice(CLI::App& command, Device& device) {
  constexpr Device kDevices[] = {Device::kCpu, Device::kCuda};
  AddChoice(command, "--device", device, kDevices,
            "Where the 2:4 products run (default cpu)");
}

CLI::Option* AddText(CLI::App& command, const char* flag,
                     std::optional<std::string>& target, const char* help) {
  return command.add_option_function<std::string>(
      flag, [&target](const std::string& text) { target = text; }, help);
}

// Adds a flag that takes one or more files. Call it after adding the command's
// positional argument, which may come straight after a flag's first file.
CLI::Option* AddFiles(CLI::App& command, const char* flag,
                      std::vector<std::string>& files, const char* help) {
  CLI::Option* option = command.add_option(flag)
                            ->description(help)
                            ->take_all()
                            ->allow_extra_args(false)
                            ->type_name("FILE...");
  // The parser sees a flag's further files as positional arguments.
  CLI::Option* more =
      command.add_option("MORE")->expected(0, -1)->allow_extra_args()->group(
          "");
  command.parse_complete_callback([&command, &files, option, more] {
    std::map<const CLI::Option*, size_t> taken;
    bool follows_flag = false;
    for (const CLI::Option* given : command.parse_order()) {
      if (given != more) follows_flag = given == option;
      if (given != more && given != option) continue;
      const std::string& file = given->results().at(taken[given]++);
      if (!follows_flag) throw CLI::ExtrasError({file});
      files.push_back(file);
    }
  });
  return option;
}

// Adds a flag that may be repeated, and that takes one value each time.
template <typename Options>
CLI::Option* AddRepeatedFlag(CLI::App& command, const char* flag,
                             absl::Status (*add)(absl::string_view, Options&),
                             Options& options, const char* help) {
  const auto add_all = [flag, add,
                        &options](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      const absl::Status status = add(value, options);
      if (!status.ok())
        throw CLI::ValidationError(flag, std::string(status.message()));
    }
  };
  return command
      .add_option_function<std::vector<std::string>>(flag, add_all, help)
      ->allow_extra_args(false);
}

std::string CheckQualityFlag(const std::string& text) {
  double quality = 0;
  if (absl::SimpleAtod(text, &quality) && quality >= 0 && quality <= 1)
    return "";
  return absl::StrCat(text, " is not a number from 0 to 1");
}

void AddFormatOptions(CLI::App& command, SourceOptions& options) {
  command
      .add_option_function<double>(
          "--quality", [&options](double q) { options.quality = q; },
          ".nam: which of the file's sizes to take, from 0 to 1 (default the "
          "largest)")
      ->type_name("Q")
      ->check(CheckQualityFlag);
  AddText(command, "--layers", options.layers,
          "Checkpoints: the layers in order. Leave it out to list the "
          "tensors")
      ->type_name("KIND:PREFIX,...");
  AddRepeatedFlag(command, "--state", AddStateFlag, options.ports,
                  "Graphs: feed an input from the last step's output")
      ->type_name("IN=OUT");
  AddRepeatedFlag(command, "--shape", AddShapeFlag, options.ports,
                  "Graphs: the shape of an input in one step")
      ->type_name("NAME=1x576");
  AddRepeatedFlag(
      command, "--set", AddSetFlag, options.ports,
      "Graphs: make an input constant. Commas separate several values")
      ->type_name("NAME=16000");
  AddRepeatedFlag(
      command, "--time-axis", AddTimeAxisFlag, options.ports,
      "Graphs: stream along this axis, carrying the state. With none, "
      "each step stands alone")
      ->type_name("INPUT=AXIS");
  AddRepeatedFlag(command, "--keep-output", AddKeepOutputFlag, options.ports,
                  "Graphs: keep this output, and drop those that are not named")
      ->type_name("NAME");
  AddRepeatedFlag(
      command, "--initial-state", AddInitialStateFlag, options.initial_state,
      "Start a state at these values, or several at the arrays of a .npz file")
      ->type_name("NAME=1|FILE");
  AddText(command, "--bias", options.bias,
          "One matrix: a .npy of shape [outputs] (default zeros)")
      ->type_name("FILE");
}

// CLI::Range would let NaN and 1 through.
std::string CheckSparsity(const std::string& text) {
  double sparsity = 0;
  if (absl::SimpleAtod(text, &sparsity) && sparsity >= 0 && sparsity < 1)
    return "";
  return absl::StrCat(text,
                      " is not at least 0 and below 1. For 90%, write 0.9");
}

std::string CheckDecibels(const std::string& text) {
  double db = 0;
  if (absl::SimpleAtod(text, &db) && std::isfinite(db) && db > 0) return "";
  return absl::StrCat(text, " is not a number of decibels above 0, such as 30");
}

absl::Status AddTypeFlag(absl::string_view text, CompressOptions& options) {
  const size_t equals = text.rfind('=');
  const bool for_all = equals == absl::string_view::npos;
  SM_ASSIGN_OR_RETURN(const AskedType type,
                      ParseType(for_all ? text : text.substr(equals + 1)));
  if (for_all) {
    if (options.type.has_value()) return Invalid("a type is given twice");
    options.type = type;
    return absl::OkStatus();
  }
  const std::string layer(text.substr(0, equals));
  if (options.layer_types.emplace(layer, type).second) return absl::OkStatus();
  return Invalid(Describe("layer", layer), " is given twice");
}

void AddCompressionOptions(CLI::App& command, ConvertOptions& options) {
  CompressOptions& compression = options.compression;
  AddRepeatedFlag(
      command, "--dtype", AddTypeFlag, compression,
      "The type of the stored weights: auto (default), fixed16, "
      "int8x16, int8, float32, float16 or bfloat16. Repeat it with LAYER= "
      "for single matrices")
      ->type_name("[LAYER=]TYPE");
  CLI::Option* sparsity =
      command
          .add_option("--sparsity", compression.sparsity,
                      "Prune until this share of the blocks is zero")
          ->check(CheckSparsity);
  command.add_flag("--keep-diagonal", compression.keep_diagonal,
                   "Never prune the diagonal of a recurrent matrix's gates");
  command.final_callback([&compression, sparsity] {
    if (compression.keep_diagonal && sparsity->empty() && !compression.prunes())
      throw CLI::RequiresError("--keep-diagonal", "--sparsity or --block 2:4");
  });
  AddChoice(command, "--block", compression.block, kBlockShapes,
            "Rows x columns of a block (default: that of the zeros, or 4x4). "
            "2:4 keeps two weights in every four");
  CLI::Option* calibrate = AddFiles(
      command, "--calibrate", options.calibration,
      "Real inputs, as for run, to fit pruning and int8 to, and to measure on");
  CLI::Option* min_snr =
      command
          .add_option_function<double>(
              "--min-snr",
              [&compression](double db) { compression.min_snr_db = db; },
              "Find each layer's fastest sparsity, block and type that keep "
              "this "
              "SNR")
          ->type_name("DB")
          ->check(CheckDecibels)
          ->needs(calibrate)
          ->excludes(sparsity);
  AddChoice(command, "--isa", compression.isa, kIsaKinds,
            "The kind of CPU that --min-snr chooses for (default: this one's)")
      ->needs(min_snr);
}

template <typename Number>
CLI::Option* AddNumber(CLI::App& command, const char* flag,
                       std::optional<Number>& target, const char* help) {
  return command.add_option_function<Number>(
      flag, [&target](const Number& number) { target = number; }, help);
}

void AddAudioOptions(CLI::App& command, AudioOptions& audio) {
  AddNumber(command, "--sample-rate", audio.sample_rate,
            "Make the model take audio at this rate")
      ->type_name("HZ");
  AddNumber(command, "--frame", audio.frame,
            "The samples that the model sees at a time");
  AddNumber(command, "--hop", audio.hop,
            "The new samples in each step (default the frame)");
  AddChoice(command, "--window", audio.window, kWindows,
            "What each frame is multiplied by");
  AddChoice(command, "--features", audio.features, kFeatures,
            "What the model takes of a frame (default samples). log-power is "
            "in base 10");
  AddChoice(command, "--synthesis", audio.synthesis, kSyntheses,
            "What the model gives, which is turned into samples");
  AddNumber(command, "--delay", audio.delay,
            "The samples by which the model itself delays its audio");
  AddNumber(command, "--fft", audio.fft_size,
            "The size of the transform, if it is longer than the frame");
  AddNumber(command, "--mel-range", audio.mel_range,
            "Where the mel bands lie, in Hz")
      ->delimiter(',')
      ->type_name("LOW,HIGH");
}

const CLI::App& AddConvert(CLI::App& app, ConvertOptions& options) {
  CLI::App& command =
      *app.add_subcommand("convert", "Turn trained weights into a model file");
  command
      .add_option("WEIGHTS", options.source.weights,
                  "An ONNX, TFLite, Keras or PyTorch file, a .safetensors or "
                  ".npz checkpoint, an amplifier's .nam or "
                  ".json, a .npy, .npz or .mtx of shape "
                  "[outputs, inputs], or a Lyra file prefix")
      ->required()
      ->type_name("PATH");
  command.add_option("-o,--output", options.output, "The model file to write")
      ->required()
      ->type_name("FILE");
  command.add_flag(
      "--emit-c", options.emit_c,
      "Write the model as C source: an array named after the file");
  AddFormatOptions(command, options.source);
  AddAudioOptions(command, options.audio);
  AddCompressionOptions(command, options);
  command.footer(R"(Examples:
  sparse-matmul convert model.onnx -o model.smm
  sparse-matmul convert gtcrn.onnx -o denoiser.smm --sample-rate 16000 --frame 512 \
      --hop 256 --window sqrt-hann --features complex --synthesis complex
  sparse-matmul convert amp.nam -o amp.smm --quality 0
  sparse-matmul convert vad.onnx -o vad.smm --shape input=1x576 --set sr=16000
  sparse-matmul convert policy.safetensors -o policy.smm \
      --layers lstm:memory,linear:actor.0,elu,linear:actor.2
  sparse-matmul convert model.onnx -o model.smm --calibrate x.npy --min-snr 30
  sparse-matmul convert model.onnx -o model.smm --calibrate x.npy --sparsity 0.5
  sparse-matmul convert model.onnx -o model.smm --calibrate x.npy --dtype int8
  sparse-matmul convert model.onnx -o model.smm --dtype int8 --dtype head=float32
  sparse-matmul convert model.onnx -o model.c --emit-c
  sparse-matmul convert w.npy --bias b.npy -o layer.smm
  sparse-matmul convert w.npy -o layer.smm --sparsity 0.9 --block 4x4
  sparse-matmul convert w.npy -o layer.smm --block 2:4 --dtype bfloat16
  sparse-matmul convert lyra/lyra_16khz_proj_ -o proj.smm --dtype float32)");
  return command;
}

const CLI::App& AddRun(CLI::App& app, RunOptions& options) {
  CLI::App& command = *app.add_subcommand(
      "run",
      "Run a model on audio or on each row of an array, carrying its state");
  AddModel(command, options.model);
  AddFiles(
      command, "-i,--input", options.inputs,
      "Audio, a .npy of shape [steps, values] or [clips, steps, values], or a "
      ".npz "
      "with such an array for each input. Each clip and file starts afresh")
      ->required();
  command
      .add_option("-o,--output", options.output,
                  "The audio or float32 .npy to write, or a .npz with an array "
                  "for each output")
      ->required()
      ->type_name("FILE");
  AddDevice(command, options.stream.device);
  AddThreads(command, options.stream);
  command
      .add_option(
          "--print", options.watch.print,
          "Show a layer, input, output or state at each step. Repeatable")
      ->type_name("LAYER")
      ->allow_extra_args(false);
  command.add_flag("--check-finite", options.watch.check_finite,
                   "Stop at the first layer with a NaN or infinity, and report "
                   "the range that fixed point loses");
  command.footer(R"(Examples:
  sparse-matmul run denoiser.smm --input noisy.wav --output clean.wav
  sparse-matmul run layer.smm --input x.npy --output y.npy
  sparse-matmul run layer.smm -i x.npy -o y.npy --print linear --check-finite
  sparse-matmul run model.smm --input x.npz --output y.npz --threads 2)");
  return command;
}

const CLI::App& AddInspect(CLI::App& app, InspectOptions& options) {
  CLI::App& command =
      *app.add_subcommand("inspect", "Verify a model file and list its layers");
  AddModel(command, options.model);
  command.add_flag("--json", options.json, "Print one JSON object");
  CLI::Option* html =
      AddText(command, "--html", options.html,
              "Also time the model, and write a page of its masks and costs")
          ->type_name("FILE");
  AddThreads(command, options.stream);
  for (const char* flag : {"--threads", "--exact-threads"})
    command.get_option(flag)->needs(html);
  command.footer(R"(Examples:
  sparse-matmul inspect layer.smm
  sparse-matmul inspect layer.smm --json
  sparse-matmul inspect model.smm --html report.html --threads 4)");
  return command;
}

const CLI::App& AddBench(CLI::App& app, BenchOptions& options) {
  CLI::App& command = *app.add_subcommand("bench", "Time one step of a model");
  AddModel(command, options.model);
  AddDevice(command, options.stream.device);
  AddThreads(command, options.stream);
  command
      .add_option(
          "--run", options.steps,
          "Take this many steps in each call, as an audio callback does")
      ->type_name("STEPS")
      ->check(CLI::Range(1, kMostStepsInRun));
  command.add_flag("--json", options.json, "Print one JSON object");
  AddText(command, "--trace", options.trace,
          "Also write each worker's compute and wait spans, for Perfetto")
      ->type_name("FILE");
  command.footer(R"(Examples:
  sparse-matmul bench layer.smm --threads 2
  sparse-matmul bench amp.smm --run 64
  sparse-matmul bench layer.smm --threads 2 --trace trace.json
  SPARSE_MATMUL_ISA=scalar sparse-matmul bench layer.smm --json)");
  return command;
}

template <typename Options>
absl::Status ShowingProgress(
    absl::Status (*command)(const Options&, std::ostream&, const ProgressSink&),
    const Options& options, std::ostream& out, std::ostream& err) {
  ProgressPrinter printer(err);
  // The report must not end up inside a file that is being piped.
  return command(options, IsStandardOutput(options.output) ? err : out,
                 [&](absl::string_view task, int percent) {
                   printer.Show(task, percent);
                   return absl::OkStatus();
                 });
}

int Finish(absl::Status status, std::ostream& out, std::ostream& err) {
  if (!out.flush())
    status.Update(absl::DataLossError("cannot write to standard output"));
  if (status.ok()) return 0;
  err << "sparse-matmul: " << status.message() << '\n';
  return kFailure;
}

// Newer releases of CLI11 would wrap the examples as if they were prose.
class Help : public CLI::Formatter {
 public:
  std::string make_footer(const CLI::App* /*app*/) const override { return ""; }

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    const std::string rest = Formatter::make_help(app, std::move(name), mode);
    return absl::StrCat(absl::StripTrailingAsciiWhitespace(rest), "\n\n",
                        app->get_footer(), "\n");
  }
};

}  // namespace

int RunCommandLine(int argc, const char* const* argv, std::ostream& out,
                   std::ostream& err) {
  CLI::App app("Converts, runs and times streaming neural networks.",
               "sparse-matmul");
  app.formatter(std::make_shared<Help>());
  app.set_version_flag("--version", "sparse-matmul " SPARSE_MATMUL_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return absl::StrCat("sparse-matmul: ", error.what(),
                        "\nRun with --help for usage.\n");
  });
  app.footer(R"(Examples:
  sparse-matmul convert w.npy -o layer.smm --sparsity 0.9
  sparse-matmul run layer.smm --input x.npy --output y.npy
  sparse-matmul inspect layer.smm
  sparse-matmul bench layer.smm --threads 2

Each command has its own --help. The environment variable SPARSE_MATMUL_ISA
forces an instruction set, such as scalar or avx2.)");

  ConvertOptions convert_options;
  RunOptions run_options;
  InspectOptions inspect_options;
  BenchOptions bench_options;
  const CLI::App& convert = AddConvert(app, convert_options);
  const CLI::App& run = AddRun(app, run_options);
  const CLI::App& inspect = AddInspect(app, inspect_options);
  const CLI::App& bench = AddBench(app, bench_options);

  absl::Status status;
  try {
    app.parse(argc, argv);
    if (convert.parsed()) {
      status = ShowingProgress(Convert, convert_options, out, err);
    } else if (run.parsed()) {
      status = ShowingProgress(Run, run_options, out, err);
    } else if (inspect.parsed()) {
      status = Inspect(
          inspect_options,
          IsStandardOutput(inspect_options.html.value_or("")) ? err : out);
    } else if (bench.parsed()) {
      status =
          Bench(bench_options,
                IsStandardOutput(bench_options.trace.value_or("")) ? err : out);
    } else {
      err << app.help();
      return kBadUsage;
    }
  } catch (
      const CLI::ParseError& error) {  // Also how --help and --version end.
    if (app.exit(error, out, err) != 0) return kBadUsage;
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("out of memory");
  }
  return Finish(status, out, err);
}

}  // namespace sparse_matmul::internal
