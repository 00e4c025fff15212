// An array between two pages that fault when touched.

#ifndef TESTS_SUPPORT_GUARDED_ARRAY_H_
#define TESTS_SUPPORT_GUARDED_ARRAY_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tests/support/formats.h"

namespace csrblocksparse::test {

enum class Placement {
  kAfterGuard,   // The first element follows a guard page directly.
  kBeforeGuard,  // A guard page follows the last element directly.
  kMisaligned,   // One element past a page boundary.
};

inline constexpr Placement kPlacements[] = {
    Placement::kAfterGuard, Placement::kBeforeGuard, Placement::kMisaligned};

// All memory between the guards starts blank, with every bit set: NaN in the
// float formats.
class GuardedArray {
 public:
  GuardedArray(Format format, size_t size, Placement placement);
  GuardedArray(Format format, const std::vector<double>& values,
               Placement placement);
  GuardedArray(const GuardedArray&) = delete;
  GuardedArray& operator=(const GuardedArray&) = delete;
  ~GuardedArray();

  template <typename T>
  T* data() const {
    return reinterpret_cast<T*>(data_);
  }

  double Get(size_t index) const;
  void Set(size_t index, double value);

  // Makes an element blank again.
  void Erase(size_t index);

  // Whether everything between the guards is blank, outside the array too.
  bool IsBlank() const;

 private:
  Format format_;
  size_t usable_bytes_;
  uint8_t* usable_;
  uint8_t* data_;
};

}  // namespace csrblocksparse::test

#endif  // TESTS_SUPPORT_GUARDED_ARRAY_H_
