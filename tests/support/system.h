// What tests need from the operating system, beyond what the library does.

#ifndef TESTS_SUPPORT_SYSTEM_H_
#define TESTS_SUPPORT_SYSTEM_H_

#include <cstddef>

#include "sparse_matmul/internal/cpu_set.h"

namespace csrblocksparse::test {

// The kernel's number for the calling thread.
int ThisThreadId();

bool IsAsleep(int thread_id);

// Keeps this thread, and those that it starts, on `cpus`.
bool Confine(const sparse_matmul::internal::CpuSet& cpus);

// Makes any access to these pages a fault. WebAssembly cannot, and does
// nothing.
bool Forbid(void* pages, size_t bytes);

void SetVariable(const char* name, const char* value);

}  // namespace csrblocksparse::test

#endif  // TESTS_SUPPORT_SYSTEM_H_
