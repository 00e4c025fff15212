// Every file format here is little-endian, and arrays move between files and
// memory by plain copies. Code that relies on that includes this header.

#ifndef LAYERS_FILES_LITTLE_ENDIAN_H_
#define LAYERS_FILES_LITTLE_ENDIAN_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace sparse_matmul::internal {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "Big-endian CPUs are not supported");

// Element `index` of an array of `T` that starts at `bytes`, at any alignment.
template <typename T>
T LoadLittleEndian(const uint8_t* bytes, size_t index = 0) {
  T value;
  std::memcpy(&value, bytes + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void StoreLittleEndian(T value, uint8_t* bytes, size_t index = 0) {
  std::memcpy(bytes + index * sizeof(T), &value, sizeof(T));
}

}  // namespace sparse_matmul::internal

#endif  // LAYERS_FILES_LITTLE_ENDIAN_H_
