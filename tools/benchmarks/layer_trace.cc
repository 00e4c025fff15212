// Prints a Chrome trace of two pinned workers that run a loop of two layers,
// with a barrier after each or sliced. chart_traces.py draws them.
//
//   layer_trace barrier|sliced

#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "sparse_matmul/threading/debug_print.h"
#include "tools/benchmarks/products.h"
#include "tools/cli/chrome_trace.h"

namespace sparse_matmul::internal {
namespace {

constexpr int kWarmUpSteps = 2000;
constexpr int kSteps = 500;

std::string TraceChain(const std::string& title, Sync sync) {
  // The size and density of a vocoder's projection.
  const MaskedMatrix matrix(512, 1024, /*sparsity=*/0.92F, 4, 4);
  const Trial trial = ChainTrial(
      matrix, {ElementType::kFixed16, /*columns=*/1, /*threads=*/2, sync});
  trial(kWarmUpSteps, 0);

  std::vector<ChromeSpan> spans;
  DebugOptions options;
  options.threads = 2;
  options.span_sink = [&](const DebugSpan& span) {
    const char* const what = span.waiting ? "wait" : "compute";
    spans.push_back({what, what, span.thread, span.start, span.end});
  };
  DebugLog log = DebugLog::Start(options).value();
  trial(0, kSteps);
  log.Flush();
  return ToChromeTrace(title, std::move(spans));
}

}  // namespace
}  // namespace sparse_matmul::internal

int main(int argc, char** argv) {
  using sparse_matmul::internal::Sync;
  const std::string how = argc == 2 ? argv[1] : "";
  if (how != "barrier" && how != "sliced") {
    std::cerr << "Usage: layer_trace barrier|sliced\n";
    return 2;
  }
  std::cout << sparse_matmul::internal::TraceChain(
      how, how == "sliced" ? Sync::kSliced : Sync::kBarrier);
  return 0;
}
