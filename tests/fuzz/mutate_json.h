// Mutations that mostly keep JSON valid, and change one place in it.

#ifndef TESTS_FUZZ_MUTATE_JSON_H_
#define TESTS_FUZZ_MUTATE_JSON_H_

#include <cstddef>
#include <cstdint>

namespace sparse_matmul::internal {

// As LLVMFuzzerCustomMutator.
size_t MutateJson(uint8_t* data, size_t size, size_t max_size, unsigned seed);

}  // namespace sparse_matmul::internal

#endif  // TESTS_FUZZ_MUTATE_JSON_H_
