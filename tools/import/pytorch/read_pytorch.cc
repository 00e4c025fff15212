#include "tools/import/pytorch/read_pytorch.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "layers/files/little_endian.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/arrays/zip.h"
#include "tools/import/pytorch/chain.h"
#include "tools/import/pytorch/pickle.h"
#include "tools/import/pytorch/tensors.h"

namespace sparse_matmul::internal {
namespace {

using pytorch::Value;

absl::string_view AsText(absl::Span<const uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

absl::StatusOr<Checkpoint> ReadObject(const Value& root,
                                      pytorch::Storages storages,
                                      bool big_endian,
                                      pytorch::Sources sources) {
  Checkpoint checkpoint;
  SM_ASSIGN_OR_RETURN(checkpoint.arrays,
                      CollectTensors(root, storages, big_endian));
  checkpoint.recorded.chain = FindChain(root, sources, checkpoint.arrays);
  return checkpoint;
}

absl::StatusOr<Checkpoint> ReadArchive(absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(const ZipReader archive, ZipReader::Open(file));
  if (archive.names().empty()) return Invalid("it is empty");
  const std::string& first = archive.names()[0];
  const std::string folder = first.substr(0, first.find('/') + 1);
  std::map<std::string, std::vector<uint8_t>> members;
  const auto read = [&](const std::string& name,
                        int64_t most) -> absl::StatusOr<absl::string_view> {
    if (members.count(name) == 0) {
      SM_ASSIGN_OR_RETURN(std::vector<uint8_t> bytes,
                          archive.Read(folder + name, most));
      members[name] = std::move(bytes);
    }
    return AsText(members[name]);
  };
  SM_ASSIGN_OR_RETURN(absl::string_view pickle,
                      read("data.pkl", kMaxDescriptionBytes));
  pytorch::Pickles pickles;
  SM_ASSIGN_OR_RETURN(const Value* root, pickles.Read(pickle));
  int64_t code_left = kMaxDescriptionBytes;
  absl::StatusOr<Checkpoint> checkpoint = ReadObject(
      *root,
      [&](absl::string_view key) {
        return read(absl::StrCat("data/", key), kMaxArrayBytes);
      },
      read("byteorder", sizeof("little")).value_or("") == "big",
      [&](absl::string_view module) {
        const std::string name = absl::StrCat(
            "code/", absl::StrReplaceAll(module, {{".", "/"}}), ".py");
        const absl::string_view code = read(name, code_left).value_or("");
        code_left -=
            std::min<int64_t>(code_left, static_cast<int64_t>(code.size()));
        return code;
      });
  if (checkpoint.ok() && checkpoint->arrays.empty() &&
      archive.Has(folder + "constants.pkl"))
    return Invalid(
        "its weights are frozen, packed or missing. Save the module before it "
        "is frozen or quantised, or export it to ONNX");
  return checkpoint;
}

// A magic number, a version and the system's sizes come first. The object is
// followed by the keys of its storages, and each of those by its length.
absl::StatusOr<Checkpoint> ReadSeries(absl::string_view rest) {
  constexpr double kMagic = 0x1950a86a20f9469cfc6cp0;
  pytorch::Pickles pickles;
  const Value* parts[5] = {};
  for (const Value*& part : parts) {
    SM_ASSIGN_OR_RETURN(part, pickles.Read(rest));
    if (std::abs(parts[0]->number / kMagic - 1) > 1e-12)
      return Invalid("it is a pickle, but not one from torch.save");
  }
  std::map<absl::string_view, size_t> element_bytes;
  for (const Value& value : pickles.values()) {
    if (const pytorch::StorageId id = IdOf(value); id.element_bytes != 0)
      element_bytes[id.key] = id.element_bytes;
  }
  std::map<absl::string_view, absl::string_view> storages;
  for (const Value* key : parts[4]->items) {
    const size_t size = element_bytes[key->text];
    if (size == 0)
      return Invalid("it has a kind of storage that is not supported");
    const uint64_t count =
        rest.size() < 8 ? UINT64_MAX
                        : LoadLittleEndian<uint64_t>(
                              reinterpret_cast<const uint8_t*>(rest.data()));
    if (count > rest.size() / size || 8 + count * size > rest.size())
      return absl::DataLossError(
          "truncated: the data of a tensor end too soon");
    storages[key->text] = rest.substr(8, count * size);
    rest.remove_prefix(8 + count * size);
  }
  return ReadObject(
      *parts[3],
      [&](absl::string_view key) -> absl::StatusOr<absl::string_view> {
        return storages[key];
      },
      /*big_endian=*/false,
      [](absl::string_view /*module*/) { return absl::string_view(); });
}

}  // namespace

absl::StatusOr<Checkpoint> ReadPyTorch(absl::Span<const uint8_t> file) {
  return absl::StartsWith(AsText(file), "PK") ? ReadArchive(file)
                                              : ReadSeries(AsText(file));
}

}  // namespace sparse_matmul::internal
