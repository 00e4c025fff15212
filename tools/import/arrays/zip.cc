#include "tools/import/arrays/zip.h"

#include <zip.h>

#include <cstddef>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using OpenMember = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

constexpr size_t kChunkBytes = size_t{1} << 16;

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
absl::StatusOr<Archive> OpenArchive(const Source& source, int flags) {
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

absl::StatusOr<ZipReader> ZipReader::Open(absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(Archive archive,
                      OpenArchive(MakeSource(file), ZIP_RDONLY));
  SM_ASSIGN_OR_RETURN(const auto members, ListMembers(archive.get()));
  SM_RETURN_IF_ERROR(CheckTotalSize(members));
  ZipReader reader;
  reader.archive_ = std::move(archive);
  for (const zip_stat_t& member : members) {
    if (absl::EndsWith(member.name, "/")) continue;
    if (!reader.members_.emplace(member.name, Member{member.index, member.size})
             .second)
      return Invalid(Describe("member", member.name), " appears twice");
    reader.names_.emplace_back(member.name);
  }
  return reader;
}

// Memory grows with the data that really comes, not with the size declared.
// Reading to the end also makes libzip verify the checksum.
absl::StatusOr<std::vector<uint8_t>> ZipReader::Read(const std::string& name,
                                                     int64_t most_bytes) const {
  if (!Has(name)) return Corrupt(Describe("member", name) + " is missing");
  const auto [index, size] = members_.at(name);
  if (size > static_cast<uint64_t>(most_bytes))
    return Invalid(Describe("member", name), " is too large: the limit is ",
                   most_bytes, " bytes");
  const OpenMember member(zip_fopen_index(archive_.get(), index, 0),
                          &zip_fclose);
  if (member == nullptr) return Invalid(zip_strerror(archive_.get()));
  std::vector<uint8_t> bytes;
  std::vector<uint8_t> chunk(kChunkBytes);
  while (bytes.size() <= size) {
    const zip_int64_t count =
        zip_fread(member.get(), chunk.data(), chunk.size());
    if (count < 0) return Corrupt(zip_file_strerror(member.get()));
    if (count == 0) break;
    bytes.insert(bytes.end(), chunk.begin(), chunk.begin() + count);
  }
  if (bytes.size() != size) return Corrupt("its size is not as declared");
  return bytes;
}

absl::StatusOr<std::vector<uint8_t>> SerializeZip(
    absl::Span<const std::pair<std::string, std::vector<uint8_t>>> members) {
  const Source file = MakeSource({});
  SM_ASSIGN_OR_RETURN(Archive archive, OpenArchive(file, ZIP_TRUNCATE));
  for (const auto& [name, bytes] : members)
    SM_RETURN_IF_ERROR(InContext(Describe("member", name),
                                 AddMember(archive.get(), name, bytes)));
  // Closing frees the archive only if it succeeds.
  zip_t* const closing = archive.release();
  if (zip_close(closing) != 0) {
    archive.reset(closing);
    return absl::InternalError(zip_strerror(closing));
  }
  return ReadBack(file.get());
}

}  // namespace sparse_matmul::internal
