// Times contestants in turns on pinned CPUs, so that all meet the same noise.
// It does the measuring for update_page.py.
//
//   compare_benchmark SECONDS rounds|steps [FIELD=VALUE... [vs FIELD=VALUE...]]
//
// contestant.h has the fields. With `rounds`, a turn is a warm-up and about a
// millisecond of steps. With `steps`, it is a single step.
//
// Prints JSON, in which "microseconds" holds each contestant's time a step in
// each turn. Exits with 3 if one of them cannot do its work here.

#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <fstream>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/isa.h"
#include "tools/benchmarks/contestant.h"
#include "tools/benchmarks/pinned_workers.h"

namespace sparse_matmul::internal {
namespace {

constexpr double kTurnSeconds = 1e-3;
constexpr int kMinSteps = 4;
constexpr int kMaxSteps = 1 << 20;
constexpr int kMinRounds = 3;
constexpr int kMaxRounds = 200'000;

struct Runner {
  Trial trial;
  int steps = 1;
  std::vector<double> microseconds = {};
};

// Goes by the faster of two tries, in case one is interrupted.
int StepsInTurn(const Trial& trial) {
  int steps = kMinSteps;
  for (; steps < kMaxSteps; steps *= 2) {
    const double first = trial(1, steps);
    if (std::min(first, trial(1, steps)) > kTurnSeconds / 1.5) break;
  }
  return steps;
}

void Race(double seconds, std::vector<Runner>& runners) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  for (int round = 0;
       round < kMinRounds || (round < kMaxRounds && Clock::now() < end);
       ++round) {
    for (auto& [trial, steps, microseconds] : runners) {
      microseconds.push_back(1e6 * trial(steps / 2, steps) / steps);
    }
  }
}

// Unlike getrusage's, this peak leaves out the parent process.
size_t PeakBytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  size_t kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

absl::Status Print(const std::vector<Runner>& runners) {
  SM_ASSIGN_OR_RETURN(const std::string isa, ActiveIsa());
  const size_t peak = PeakBytes();
  const struct mallinfo2 heap = mallinfo2();
  std::vector<std::string> lists;
  lists.reserve(runners.size());
  for (const Runner& runner : runners) {
    lists.push_back("[" + absl::StrJoin(runner.microseconds, ",") + "]");
  }
  std::cout << absl::StreamFormat(
      R"({"isa": "%s", "usable_isas": ["%s"], "thread_counts": [%s], )"
      R"("peak_bytes": %d, "heap_bytes": %d, "microseconds": [%s]})"
      "\n",
      isa, absl::StrJoin(UsableIsas(), R"(", ")"),
      absl::StrJoin(ThreadCounts(), ", "), peak, heap.uordblks + heap.hblkhd,
      absl::StrJoin(lists, ",\n"));
  return absl::OkStatus();
}

absl::Status Compare(const std::vector<std::string>& args) {
  double seconds = 0;
  if (args.size() < 2 || !absl::SimpleAtod(args[0], &seconds) ||
      (args[1] != "rounds" && args[1] != "steps")) {
    return absl::InvalidArgumentError(
        "Usage: compare_benchmark SECONDS rounds|steps "
        "[FIELD=VALUE... [vs FIELD=VALUE...]]");
  }
  std::vector<Contestant> contestants;
  for (size_t i = 2; i < args.size(); ++i) {
    if (i == 2 || args[i] == "vs") contestants.emplace_back();
    if (args[i] != "vs")
      SM_RETURN_IF_ERROR(Assign(args[i], contestants.back()));
  }
  std::vector<Runner> runners;
  for (const Contestant& contestant : contestants) {
    SM_ASSIGN_OR_RETURN(Trial trial, MakeTrial(contestant));
    runners.push_back({std::move(trial)});
  }
  PinAs(0);
  if (args[1] == "rounds") {
    for (Runner& runner : runners) runner.steps = StepsInTurn(runner.trial);
  }
  Race(seconds, runners);
  return Print(runners);
}

}  // namespace
}  // namespace sparse_matmul::internal

int main(int argc, char** argv) {
  const absl::Status status =
      sparse_matmul::internal::Compare({argv + 1, argv + argc});
  if (status.ok()) return 0;
  std::cerr << status.message() << "\n";
  return absl::IsUnimplemented(status) ? 3 : 1;
}
