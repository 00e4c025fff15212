// What a DebugLog adds to a one-thread step of each model: while it is only
// running, and with a DebugPrint of two numbers after every step.
//
//   print_benchmark SECONDS MODEL...
//
// The three take turns of a millisecond on one stream, so that all meet the
// same noise and the same memory. Each figure is a median over the rounds.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/threading/debug_print.h"
#include "tools/benchmarks/pinned_workers.h"

namespace sparse_matmul::internal {
namespace {

enum class Mode { kOff, kRunning, kPrinting };

class Rig {
 public:
  Rig(const Model& model, Stream& stream)
      : stream_(stream),
        input_(model.input_size(), 0.25F),
        output_(model.output_size()) {}

  double NanosecondsPerStep(Mode mode, int steps) {
    constexpr size_t kMostInLine = 128;
    DebugOptions options;
    options.sink = [](const DebugLine& /*line*/) {};
    options.threads = 1;
    options.bytes_per_thread = 2 * kMostInLine * steps;
    // Every turn makes a ring, since that disturbs the cache.
    std::optional<DebugLog> log = DebugLog::Start(options).value();
    if (mode == Mode::kOff) log.reset();
    const double seconds = TimeAfterWarmUp(steps, steps, [&](int count) {
      for (int step = 0; step < count; ++step) {
        (void)stream_.Step(input_, absl::MakeSpan(output_));
        if (mode == Mode::kPrinting)
          DebugPrint("step {}: y[0] == {}", step, output_[0]);
      }
    });
    Require(!log.has_value() || log->Flush() == 0, "A timed line was dropped");
    return 1e9 * seconds / steps;
  }

 private:
  Stream& stream_;
  const std::vector<float> input_;
  std::vector<float> output_;
};

double Median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

absl::Status Measure(const std::string& path, double seconds) {
  SM_ASSIGN_OR_RETURN(const Model model, Model::Load(path));
  SM_ASSIGN_OR_RETURN(Stream stream, model.NewStream());
  Rig rig(model, stream);
  const int steps =
      1 + static_cast<int>(1e6 / rig.NanosecondsPerStep(Mode::kOff, 20));
  std::vector<double> off;
  std::vector<double> running;
  std::vector<double> printing;
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  do {
    off.push_back(rig.NanosecondsPerStep(Mode::kOff, steps));
    running.push_back(rig.NanosecondsPerStep(Mode::kRunning, steps) -
                      off.back());
    printing.push_back(rig.NanosecondsPerStep(Mode::kPrinting, steps) -
                       off.back());
  } while (Clock::now() < end);
  const double step = Median(off);
  std::cout << absl::StreamFormat(
      "%s: %.0f ns a step; log running %+.1f%%; printing %+.0f ns, %+.1f%%\n",
      path, step, 100 * Median(running) / step, Median(printing),
      100 * Median(printing) / step);
  return absl::OkStatus();
}

absl::Status MeasureAll(const std::vector<std::string>& args) {
  double seconds = 0;
  if (args.size() < 2 || !absl::SimpleAtod(args[0], &seconds))
    return absl::InvalidArgumentError(
        "Usage: print_benchmark SECONDS MODEL...");
  PinAs(0);
  for (size_t i = 1; i < args.size(); ++i)
    SM_RETURN_IF_ERROR(Measure(args[i], seconds));
  return absl::OkStatus();
}

}  // namespace
}  // namespace sparse_matmul::internal

int main(int argc, char** argv) {
  const absl::Status status =
      sparse_matmul::internal::MeasureAll({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
