// Holds one build to the bits that another gave, on another architecture.
//
// A build records its inputs and results in its `recordings` folder. If
// SPARSE_MATMUL_REPLAY names another build's, it takes them from there instead.
// Inputs travel too, because two compilers may draw a seed's numbers in
// different orders.

#ifndef TESTS_PORTABILITY_RECORDING_H_
#define TESTS_PORTABILITY_RECORDING_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace sparse_matmul::internal {

bool IsReplaying();

// Names are within the current test. Loading one that is missing fails it.
void SaveRecording(const std::string& name, const void* data, size_t bytes);
std::vector<uint8_t> LoadRecording(const std::string& name);

// The vector that `make` returns in the build that records.
template <typename Make>
auto Recorded(const std::string& name, const Make& make) {
  decltype(make()) values;
  if (IsReplaying()) {
    const std::vector<uint8_t> bytes = LoadRecording(name);
    values.resize(bytes.size() / sizeof(values[0]));
    std::copy_n(bytes.data(), values.size() * sizeof(values[0]),
                reinterpret_cast<uint8_t*>(values.data()));
  } else {
    values = make();
    SaveRecording(name, values.data(), values.size() * sizeof(values[0]));
  }
  return values;
}

// Expects `compute` to give, on each usable ISA, the bits that it gave on the
// fastest one in the build that records. One NaN is as good as another: x86
// makes negative ones, and ARM positive ones.
void ExpectSameBitsEverywhere(
    const std::string& name,
    const std::function<std::vector<float>()>& compute);

}  // namespace sparse_matmul::internal

#endif  // TESTS_PORTABILITY_RECORDING_H_
