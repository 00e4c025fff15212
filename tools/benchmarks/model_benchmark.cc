// Times Stream::Step for each model file, by thread count.
//
//   model_benchmark [--benchmark_...] MODEL...
//
// `threads` in a name is the upper bound that the stream was given, and the
// `workers` counter is how many it chose. A stream starts its own threads, so
// they are not pinned.

#include <cstddef>
#include <iostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "benchmark/benchmark.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/isa.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/numerics/cache_aligned_vector.h"
#include "tools/benchmarks/pinned_workers.h"

namespace sparse_matmul::internal {
namespace {

// Inputs take turns, so that a recurrent state does not settle.
constexpr int kInputs = 16;

void TimeSteps(benchmark::State& state, const Model& model) {
  absl::StatusOr<Stream> stream =
      model.NewStream(static_cast<int>(state.range(0)));
  if (!stream.ok()) {
    return state.SkipWithError(stream.status().ToString().c_str());
  }
  // Not negative, for models that take magnitudes.
  csrblocksparse::FatCacheAlignedVector<float> inputs(model.input_size(),
                                                      kInputs);
  inputs.FillRandom(0, 1);
  std::vector<float> output(model.output_size());
  size_t step = 0;
  while (state.KeepRunning()) {
    const auto input = absl::MakeConstSpan(
        inputs.data() + step++ % kInputs * inputs.rows(), inputs.rows());
    if (stream->Step(input, absl::MakeSpan(output)) != StepResult::kOk) {
      return state.SkipWithError("an output is not finite");
    }
  }
  state.counters["workers"] = stream->threads();
}

absl::Status RegisterAll(absl::Span<char* const> paths) {
  SM_ASSIGN_OR_RETURN(const std::string isa, ActiveIsa());
  benchmark::AddCustomContext("isa", isa);
  for (const char* path : paths) {
    SM_ASSIGN_OR_RETURN(const Model model, Model::Load(path));
    auto* steps = benchmark::RegisterBenchmark(path, TimeSteps, model);
    steps->ArgName("threads")->UseRealTime();
    for (const int threads : ThreadCounts()) steps->Arg(threads);
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace sparse_matmul::internal

int main(int argc, char** argv) {
  benchmark::SetDefaultTimeUnit(benchmark::kMicrosecond);
  benchmark::Initialize(&argc, argv);
  if (argc < 2) {
    std::cerr << "Usage: model_benchmark [--benchmark_...] MODEL...\n";
    return 2;
  }
  const absl::Status status =
      sparse_matmul::internal::RegisterAll({argv + 1, argc - size_t{1}});
  if (!status.ok()) {
    std::cerr << status.message() << "\n";
    return 1;
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}
