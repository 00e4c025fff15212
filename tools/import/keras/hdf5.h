// Reads the arrays and the texts of an HDF5 file.

#ifndef TOOLS_IMPORT_KERAS_HDF5_H_
#define TOOLS_IMPORT_KERAS_HDF5_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/arrays/stored_array.h"

namespace sparse_matmul::internal::keras {

// A path has no slash at either end, and that of the root is empty.
struct Hdf5File {
  // Empty if the group has no such attribute.
  const std::vector<std::string>& Texts(const std::string& group,
                                        const std::string& attribute) const;

  NamedArrays arrays;
  std::map<std::string, std::map<std::string, std::vector<std::string>>> texts;
};

// The HDF5 library may crash or spin on a damaged file, so it runs in a child
// process with limits. It reads no other file.
absl::StatusOr<Hdf5File> ParseHdf5(absl::Span<const uint8_t> file);

}  // namespace sparse_matmul::internal::keras

#endif  // TOOLS_IMPORT_KERAS_HDF5_H_
