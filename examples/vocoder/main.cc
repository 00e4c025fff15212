// The command line of sparse-matmul-vocoder. See README.md.

#include <cstdlib>
#include <exception>
#include <iostream>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"
#include "resynthesise.h"

namespace vocoder {
namespace {

constexpr char kProgram[] = "sparse-matmul-vocoder";
constexpr int kBadUsage = 2;

int Run(int argc, char** argv) {
  Files files;
  Options options;
  std::string type = "fixed16";

  CLI::App app("Resynthesises speech with Lyra's WaveGRU vocoder.", kProgram);
  app.add_option("WEIGHTS_DIR", files.weights,
                 "The folder of Lyra 0.0.2's lyra_16khz_* files")
      ->required();
  app.add_option("INPUT", files.input, "Mono speech at 16 kHz")->required();
  app.add_option("OUTPUT", files.output, "The WAV file to write")->required();
  app.add_option("--dtype", type, "The type of the weights (default fixed16)")
      ->check(CLI::IsMember({"fixed16", "float32"}));
  app.add_option("--threads", options.sampler.threads,
                 "The most threads to use (default 1)")
      ->check(CLI::Range(1, 1024));
  app.add_option("--seed", options.seed, "Of the random draws (default 0)");
  app.footer(R"(Example:
  sparse-matmul-vocoder lyra/wavegru speech.wav resynthesised.wav --threads 2)");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {  // Also how --help ends.
    return app.exit(error) == 0 ? EXIT_SUCCESS : kBadUsage;
  }
  options.type = type == "float32" ? sparse_matmul::WeightType::kFloat32
                                   : sparse_matmul::WeightType::kFixed16;

  const absl::Status status = Resynthesise(files, options);
  if (!status.ok()) std::cerr << kProgram << ": " << status.message() << '\n';
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace vocoder

int main(int argc, char** argv) {
  try {
    return vocoder::Run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << vocoder::kProgram << ": " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
