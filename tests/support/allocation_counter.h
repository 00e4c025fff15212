// Counts calls to operator new. Linking this replaces the operator in the whole
// program, and blunts the sanitizers, so give its tests a binary of their own.

#ifndef TESTS_SUPPORT_ALLOCATION_COUNTER_H_
#define TESTS_SUPPORT_ALLOCATION_COUNTER_H_

#include <cstdint>

namespace csrblocksparse::test {

// How often the calling thread has allocated since it started.
int64_t AllocationsOnThisThread();

// Makes one allocation on the calling thread fail: the one that takes its count
// to `count`. Zero cancels that.
void FailAllocationOnThisThread(int64_t count);

}  // namespace csrblocksparse::test

#endif  // TESTS_SUPPORT_ALLOCATION_COUNTER_H_
