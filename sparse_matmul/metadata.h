// What the source of a model says about it.

#ifndef SPARSE_MATMUL_METADATA_H_
#define SPARSE_MATMUL_METADATA_H_

#include <optional>
#include <string>

namespace sparse_matmul {

struct MetadataEntry {
  std::string key;   // Nested keys are joined by dots, as in "date.year".
  std::string text;  // A number has this too.
  std::optional<double> number;
};

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_METADATA_H_
