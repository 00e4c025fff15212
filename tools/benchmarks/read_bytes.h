// The least that any product must do: load its weights.

#ifndef TOOLS_BENCHMARKS_READ_BYTES_H_
#define TOOLS_BENCHMARKS_READ_BYTES_H_

#include <cstddef>
#include <cstdint>

namespace sparse_matmul::internal {

// Loads `size` bytes, first to last, into the CPU's widest registers. `data`
// and `size` are multiples of a cache line.
void ReadBytes(const uint8_t* data, size_t size);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_BENCHMARKS_READ_BYTES_H_
