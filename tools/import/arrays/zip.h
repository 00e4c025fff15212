// Reads and writes zip archives in memory.

#ifndef TOOLS_IMPORT_ARRAYS_ZIP_H_
#define TOOLS_IMPORT_ARRAYS_ZIP_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/limits.h"

struct zip;

namespace sparse_matmul::internal {

// Takes stored and deflated members, with or without ZIP64.
class ZipReader {
 public:
  // It borrows `file`, which may hold anything.
  static absl::StatusOr<ZipReader> Open(absl::Span<const uint8_t> file);

  // In the archive's order, and without folders.
  const std::vector<std::string>& names() const { return names_; }
  bool Has(const std::string& name) const { return members_.count(name) != 0; }

  absl::StatusOr<std::vector<uint8_t>> Read(
      const std::string& name, int64_t most_bytes = kMaxArrayBytes) const;

 private:
  struct Member {
    uint64_t index;
    uint64_t size;
  };

  ZipReader() = default;

  std::shared_ptr<::zip> archive_;
  std::vector<std::string> names_;
  std::map<std::string, Member> members_;
};

// An uncompressed archive, whose bytes depend only on `members`.
absl::StatusOr<std::vector<uint8_t>> SerializeZip(
    absl::Span<const std::pair<std::string, std::vector<uint8_t>>> members);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_ARRAYS_ZIP_H_
