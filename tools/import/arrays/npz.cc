#include "tools/import/arrays/npz.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/arrays/npy.h"
#include "tools/import/arrays/zip.h"

namespace sparse_matmul::internal {
namespace {

constexpr absl::string_view kSuffix = ".npy";

absl::StatusOr<StoredArray> ReadMember(const ZipReader& archive,
                                       const std::string& name) {
  if (!absl::EndsWith(name, kSuffix))
    return StoredArray{"not an array", StoredType::kOther, {}};
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> bytes, archive.Read(name));
  return ParseAnyNpy(bytes);
}

}  // namespace

absl::StatusOr<NamedArrays> ParseNpz(absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(const ZipReader archive, ZipReader::Open(file));
  NamedArrays arrays;
  for (const std::string& member : archive.names()) {
    const std::string name(absl::StripSuffix(member, kSuffix));
    SM_ASSIGN_OR_RETURN(
        StoredArray array,
        InContext(Describe("array", name), ReadMember(archive, member)));
    if (!arrays.emplace(name, std::move(array)).second)
      return Invalid(Describe("array", name), " appears twice");
  }
  return arrays;
}

absl::StatusOr<std::vector<uint8_t>> SerializeNpz(
    absl::Span<const std::pair<std::string, Array>> arrays) {
  std::vector<std::pair<std::string, std::vector<uint8_t>>> members;
  members.reserve(arrays.size());
  for (const auto& [name, array] : arrays)
    members.emplace_back(absl::StrCat(name, kSuffix), SerializeNpy(array));
  return SerializeZip(members);
}

}  // namespace sparse_matmul::internal
