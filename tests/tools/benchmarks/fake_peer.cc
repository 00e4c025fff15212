// A peer that only does products, and claims that a step takes as many
// microseconds as the matrix has non-zero weights in its first row.

#include <algorithm>
#include <cstring>

#include "tools/benchmarks/peer.h"

void* PeerOpen(const PeerWork* work) {
  if (std::strcmp(work->task, "product") != 0) return nullptr;
  const auto zeros = std::count(work->weights, work->weights + work->cols, 0);
  return new double(1e-6 * static_cast<double>(work->cols - zeros));
}

double PeerRun(void* handle, int /*warm_up*/, int steps) {
  return *static_cast<double*>(handle) * steps;
}

void PeerClose(void* handle) { delete static_cast<double*>(handle); }
