// Times single layers and their baselines. Names are
// LAYER/KIND/TYPE/columns:N/threads:N, where KIND is one of:
//
//  * plain: one product, with no synchronisation.
//  * with_barrier: one product, and then a barrier.
//  * chain_barrier: two products that feed each other, with a barrier after
//    each.
//  * chain_sliced: the same two, sliced, with no barrier.
//  * read: a loop that only loads as many bytes as the weights take.
//  * eigen_sparse: Eigen's compressed sparse rows.
//  * eigen_dense: Eigen's dense product, zeros and all.
//
// barrier/threads:N is the barrier alone. For example:
//
//   layer_benchmark --benchmark_filter='^gru_layer/(plain|read)/fixed16'

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"
#include "sparse_matmul/isa.h"
#include "tools/benchmarks/baselines.h"
#include "tools/benchmarks/pinned_workers.h"
#include "tools/benchmarks/products.h"
#include "tools/benchmarks/subjects.h"

namespace sparse_matmul::internal {
namespace {

using Timer = void (*)(benchmark::State&, const MaskedMatrix&, const Work&);

constexpr int kManyColumns = 10;

// One step an iteration.
void Time(benchmark::State& state, const Trial& trial) {
  const int steps = static_cast<int>(state.max_iterations);
  trial(/*warm_up=*/2, 0);
  while (state.KeepRunningBatch(steps)) trial(0, steps);
}

template <Trial (*kMake)(const MaskedMatrix&, const Work&)>
void Time(benchmark::State& state, const MaskedMatrix& matrix,
          const Work& work) {
  Time(state, kMake(matrix, work));
}

void TimeRead(benchmark::State& state, const MaskedMatrix& matrix,
              const Work& work) {
  const size_t kept = std::count(matrix.mask().begin(), matrix.mask().end(), 1);
  const size_t bytes = kept * SizeOf(work.weights);
  Time(state, ReadTrial(bytes, work.threads));
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(bytes));
}

// Keeps the latest matrix, because a subject's benchmarks run in a row.
const absl::StatusOr<MaskedMatrix>& MatrixOf(const Subject& subject) {
  static std::string name;
  static absl::StatusOr<MaskedMatrix> matrix;
  if (name != subject.name) {
    name = subject.name;
    matrix = subject.make();
  }
  return matrix;
}

void Register(const Subject& subject, const char* kind, Timer timer,
              const Work& work) {
  const std::string name =
      absl::StrCat(subject.name, "/", kind, "/", NameOf(work.weights),
                   "/columns:", work.columns, "/threads:", work.threads);
  benchmark::RegisterBenchmark(name.c_str(), [=](benchmark::State& state) {
    const absl::StatusOr<MaskedMatrix>& matrix = MatrixOf(subject);
    if (matrix.ok()) {
      timer(state, *matrix, work);
    } else {
      state.SkipWithError(matrix.status().ToString().c_str());
    }
  })->UseRealTime();
}

void RegisterProducts(const Subject& subject) {
  for (const ElementType type :
       {ElementType::kFixed16, ElementType::kFloat32, ElementType::kBfloat16,
        ElementType::kFloat16}) {
    Register(subject, "plain", Time<ProductTrial>, {type, 1});
    Register(subject, "plain", Time<ProductTrial>, {type, kManyColumns});
  }
  for (const ElementType type :
       {ElementType::kFixed16, ElementType::kFloat32}) {
    for (const int threads : ThreadCounts()) {
      Register(subject, "read", TimeRead, {type, 1, threads});
      const Work barriers = {type, 1, threads, Sync::kBarrier};
      Register(subject, "chain_barrier", Time<ChainTrial>, barriers);
      if (threads == 1) continue;
      Register(subject, "chain_sliced", Time<ChainTrial>,
               {type, 1, threads, Sync::kSliced});
      Register(subject, "plain", Time<ProductTrial>, {type, 1, threads});
      Register(subject, "plain", Time<ProductTrial>,
               {type, kManyColumns, threads});
      Register(subject, "with_barrier", Time<ProductTrial>, barriers);
    }
  }
}

void RegisterEigen(const Subject& subject) {
  for (const int columns : {1, kManyColumns}) {
    const Work work = {ElementType::kFloat32, columns};
    Register(subject, "eigen_sparse", Time<EigenSparseTrial>, work);
    Register(subject, "eigen_dense", Time<EigenDenseTrial>, work);
  }
}

void TimeBarrier(benchmark::State& state) {
  Time(state, BarrierTrial(static_cast<int>(state.range(0))));
}

// Ends with two threads on each CPU, which must sleep rather than spin.
void RegisterBarrier() {
  auto* barrier = benchmark::RegisterBenchmark("barrier", TimeBarrier);
  barrier->ArgName("threads")->UseRealTime();
  for (const int threads : ThreadCounts()) {
    if (threads > 1) barrier->Arg(threads);
  }
  barrier->Arg(2 * ThreadCounts().back());
}

void RegisterAll() {
  std::vector<Subject> subjects = GeneratedSubjects();
  if (const auto trained = TrainedSubjects(); trained.ok()) {
    subjects.insert(subjects.begin(), trained->begin(), trained->end());
  } else {
    std::cerr << "Skipping the trained layers: " << trained.status().message()
              << "\n";
  }
  const absl::StatusOr<std::string> eigen_isa = EigenIsa();
  if (eigen_isa.ok()) {
    benchmark::AddCustomContext("eigen_isa", *eigen_isa);
  } else {
    std::cerr << "Skipping: " << eigen_isa.status().message() << "\n";
  }
  for (const Subject& subject : subjects) {
    RegisterProducts(subject);
    if (eigen_isa.ok()) RegisterEigen(subject);
  }
  RegisterBarrier();
}

}  // namespace
}  // namespace sparse_matmul::internal

int main(int argc, char** argv) {
  benchmark::SetDefaultTimeUnit(benchmark::kMicrosecond);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  const absl::StatusOr<std::string> isa = sparse_matmul::ActiveIsa();
  if (!isa.ok()) {
    std::cerr << isa.status().message() << "\n";
    return 1;
  }
  benchmark::AddCustomContext("isa", *isa);
  sparse_matmul::internal::RegisterAll();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}
