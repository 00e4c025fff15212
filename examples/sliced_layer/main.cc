// A sliced layer of the app's own: state = tanh(weights * state), over and
// over, with no barrier. Each worker keeps its rows and its sums in shards.
//
//   sliced_layer STEPS
//
// Prints the last state. The first is all ones, and weight (r, c) is
// sin(r * r + c * c * r) / 4.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "sparse_matmul/sparse_matmul.h"

namespace {

using sparse_matmul::DType;
using sparse_matmul::ShardedArray;

constexpr int kWorkers = 3;
constexpr int kRows = 16;  // Of each worker.
constexpr int kSize = kWorkers * kRows;

// Adds the columns that multiply one worker's part of the input.
void AddColumns(const float* rows, int owner, const ShardedArray& input,
                absl::Span<float> sums) {
  const absl::Span<const float> part = input.values<float>(owner);
  rows += owner * part.size();
  for (float& sum : sums) {
    sum = std::inner_product(part.begin(), part.end(), rows, sum);
    rows += kSize;
  }
}

absl::Status Run(int steps) {
  auto pool = sparse_matmul::WorkerPool::Start({{}, {}});
  if (!pool.ok()) return pool.status();
  const std::vector<int> workers = {2, 0, 1};  // Worker 0 is this thread.

  std::vector<float> matrix;
  for (int r = 0; r < kSize; ++r) {
    for (int c = 0; c < kSize; ++c)
      matrix.push_back(static_cast<float>(std::sin(r * r + c * c * r) / 4));
  }
  const auto weights = ShardedArray::Put(
      *pool, workers, {matrix.data(), {kWorkers, kRows, kSize}});
  const auto vector = [&] {
    return ShardedArray::Fill(*pool, workers, DType::kFloat32, {kRows}, 1);
  };
  const auto sums = vector();
  // Two states take turns, since a peer may still be reading the older one.
  const absl::StatusOr<ShardedArray> states[] = {vector(), vector()};
  for (const auto* array : {&weights, &sums, &states[0], &states[1]}) {
    if (!array->ok()) return array->status();
  }

  csrblocksparse::ProducerConsumer arrived(kWorkers, kWorkers);
  absl::Status status = weights->ForEach([&](int me) {
    const float* const rows = weights->values<float>(me).data();
    const absl::Span<float> own = sums->values<float>(me);
    for (int step = 0; step < steps; ++step) {
      const ShardedArray& input = *states[step % 2];
      arrived.produce();  // My part of the input is written.
      std::fill(own.begin(), own.end(), 0);
      AddColumns(rows, me, input, own);  // That part needs no wait.
      arrived.consume();
      for (int peer = 0; peer < kWorkers; ++peer) {
        if (peer != me) AddColumns(rows, peer, input, own);
      }
      // All have arrived, so none is still reading the step before's input.
      std::transform(own.begin(), own.end(),
                     states[1 - step % 2]->values<float>(me).begin(),
                     [](float sum) { return std::tanh(sum); });
    }
  });
  if (!status.ok()) return status;

  const auto last = states[steps % 2]->Gather();
  if (!last.ok()) return last.status();
  for (const float value : last->values<float>()) std::cout << value << '\n';
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  int steps = 0;
  if (argc != 2 || !absl::SimpleAtoi(argv[1], &steps) || steps < 0) {
    std::cerr << "usage: sliced_layer STEPS\n";
    return 2;
  }
  const absl::Status status = Run(steps);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
