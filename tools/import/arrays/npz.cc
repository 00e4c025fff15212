#include "tools/import/arrays/npz.h"

#include <zip.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/arrays/npy.h"

namespace sparse_matmul::internal {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

constexpr size_t kChunkBytes = size_t{1} << 16;
constexpr absl::string_view kSuffix = ".npy";

absl::Status Corrupt(absl::string_view cause) {
  return absl::DataLossError(
      absl::StrCat("truncated or corrupt zip archive: ", cause));
}

// It borrows `bytes`. Null if memory has run out.
Source MakeSource(absl::Span<const uint8_t> bytes) {
  return {zip_source_buffer_create(bytes.data(), bytes.size(), /*freep=*/0,
                                   nullptr),
          &zip_source_free};
}

// The archive takes a reference of its own to `source`.
absl::StatusOr<Archive> Open(const Source& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  Archive archive(zip_open_from_source(source.get(), flags, &error),
                  &zip_discard);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (archive == nullptr) return Corrupt(cause);
  zip_source_keep(source.get());
  return archive;
}

// The names in the result point into `archive`.
absl::StatusOr<std::vector<zip_stat_t>> ListMembers(zip_t* archive) {
  const zip_int64_t count = zip_get_num_entries(archive, 0);
  if (count > kMaxNamedArrays) {
    return Invalid("it holds ", count, " arrays: the limit is ",
                   kMaxNamedArrays);
  }
  std::vector<zip_stat_t> members(count);
  for (zip_int64_t i = 0; i < count; ++i) {
    if (zip_stat_index(archive, i, ZIP_FL_ENC_RAW, &members[i]) != 0) {
      return Corrupt(zip_strerror(archive));
    }
  }
  return members;
}

absl::Status CheckTotalSize(absl::Span<const zip_stat_t> members) {
  uint64_t room = kMaxArrayBytes;
  for (const zip_stat_t& member : members) {
    if (member.size > room) {
      return Invalid("too large once unpacked: the limit is ", kMaxArrayBytes,
                     " bytes");
    }
    room -= member.size;
  }
  return absl::OkStatus();
}

// Memory grows with the data that really comes, not with the size declared.
// Reading to the end also makes libzip verify the checksum.
absl::StatusOr<std::vector<uint8_t>> Unpack(zip_t* archive,
                                            const zip_stat_t& stat) {
  const Member member(zip_fopen_index(archive, stat.index, 0), &zip_fclose);
  if (member == nullptr) return Invalid(zip_strerror(archive));
  std::vector<uint8_t> bytes;
  std::vector<uint8_t> chunk(kChunkBytes);
  while (bytes.size() <= stat.size) {
    const zip_int64_t count =
        zip_fread(member.get(), chunk.data(), chunk.size());
    if (count < 0) return Corrupt(zip_file_strerror(member.get()));
    if (count == 0) break;
    bytes.insert(bytes.end(), chunk.begin(), chunk.begin() + count);
  }
  if (bytes.size() != stat.size) return Corrupt("its size is not as declared");
  return bytes;
}

absl::StatusOr<StoredArray> ReadMember(zip_t* archive, const zip_stat_t& stat) {
  if (!absl::EndsWith(stat.name, kSuffix)) {
    return StoredArray{"not an array", StoredType::kOther, {}};
  }
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> bytes, Unpack(archive, stat));
  return ParseAnyNpy(bytes);
}

// `bytes` must last until the archive is closed.
absl::Status AddMember(zip_t* archive, const std::string& name,
                       absl::Span<const uint8_t> bytes) {
  // 1 January 1980, so that equal arrays give equal files.
  constexpr zip_uint16_t kFirstDosDate = (1 << 5) | 1;
  if (name.find('\0') != std::string::npos || name.size() > UINT16_MAX) {
    return Invalid("a zip archive cannot hold that name");
  }
  const Source source = MakeSource(bytes);
  const zip_int64_t index =
      zip_file_add(archive, name.c_str(), source.get(), 0);
  if (index < 0) return Invalid(zip_strerror(archive));
  zip_source_keep(source.get());
  if (zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_dostime(archive, index, 0, kFirstDosDate, 0) != 0) {
    return Invalid(zip_strerror(archive));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<uint8_t>> ReadBack(zip_source_t* source) {
  zip_stat_t stat;
  if (zip_source_stat(source, &stat) == 0 && zip_source_open(source) == 0) {
    std::vector<uint8_t> bytes(stat.size);
    const zip_int64_t count =
        zip_source_read(source, bytes.data(), bytes.size());
    zip_source_close(source);
    if (count == static_cast<zip_int64_t>(bytes.size())) return bytes;
  }
  return absl::InternalError(zip_error_strerror(zip_source_error(source)));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ListZip(
    absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(const Archive archive,
                      Open(MakeSource(file), ZIP_RDONLY));
  SM_ASSIGN_OR_RETURN(const auto members, ListMembers(archive.get()));
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const zip_stat_t& member : members) names.emplace_back(member.name);
  return names;
}

absl::StatusOr<NamedArrays> ParseNpz(absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(const Archive archive,
                      Open(MakeSource(file), ZIP_RDONLY));
  SM_ASSIGN_OR_RETURN(const auto members, ListMembers(archive.get()));
  SM_RETURN_IF_ERROR(CheckTotalSize(members));
  NamedArrays arrays;
  for (const zip_stat_t& member : members) {
    if (absl::EndsWith(member.name, "/")) continue;  // A folder.
    const std::string name(absl::StripSuffix(member.name, kSuffix));
    SM_ASSIGN_OR_RETURN(
        StoredArray array,
        InContext(Describe("array", name), ReadMember(archive.get(), member)));
    if (!arrays.emplace(name, std::move(array)).second) {
      return Invalid(Describe("array", name), " appears twice");
    }
  }
  return arrays;
}

absl::StatusOr<std::vector<uint8_t>> SerializeNpz(
    absl::Span<const std::pair<std::string, Array>> arrays) {
  std::vector<std::vector<uint8_t>> members;
  members.reserve(arrays.size());
  const Source file = MakeSource({});
  SM_ASSIGN_OR_RETURN(Archive archive, Open(file, ZIP_TRUNCATE));
  for (const auto& [name, array] : arrays) {
    members.push_back(SerializeNpy(array));
    SM_RETURN_IF_ERROR(InContext(
        Describe("array", name),
        AddMember(archive.get(), absl::StrCat(name, kSuffix), members.back())));
  }
  // Closing frees the archive only if it succeeds.
  zip_t* const closing = archive.release();
  if (zip_close(closing) != 0) {
    archive.reset(closing);
    return absl::InternalError(zip_strerror(closing));
  }
  return ReadBack(file.get());
}

}  // namespace sparse_matmul::internal
