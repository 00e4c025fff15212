// Counts calls to the C library's allocator, which operator new also uses.
// Linking this interposes malloc and its family in the whole program.

#ifndef TESTS_PROMISES_HEAP_CALLS_H_
#define TESTS_PROMISES_HEAP_CALLS_H_

#include <cstdint>

namespace sparse_matmul::internal {

// How often any thread has allocated or freed.
int64_t HeapCalls();

}  // namespace sparse_matmul::internal

#endif  // TESTS_PROMISES_HEAP_CALLS_H_
