#include "tools/import/keras/hdf5.h"

#include <hdf5.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "layers/limits.h"
#include "nlohmann/json.hpp"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/keras/in_child.h"

namespace sparse_matmul::internal::keras {
namespace {

using Json = nlohmann::json;

// All of these run in the child, whose end frees what they leave open.

std::vector<hsize_t> ShapeOf(hid_t space) {
  std::vector<hsize_t> shape(std::max(H5Sget_simple_extent_ndims(space), 0));
  H5Sget_simple_extent_dims(space, shape.data(), nullptr);
  return shape;
}

herr_t AddTexts(hid_t object, const char* name, const H5A_info_t* /*info*/,
                void* texts) {
  const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
  const hid_t type = H5Aget_type(attribute);
  const hssize_t count = H5Sget_simple_extent_npoints(H5Aget_space(attribute));
  if (count < 0 || count > kMaxNamedArrays) return -1;
  if (H5Tget_class(type) != H5T_STRING || count == 0) return 0;
  Json& list = (*static_cast<Json*>(texts))[name];
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> items(count);
    if (H5Aread(attribute, type, static_cast<void*>(items.data())) < 0)
      return -1;
    for (const char* item : items) list.push_back(item != nullptr ? item : "");
    return 0;
  }
  const size_t size = H5Tget_size(type);
  std::string items(count * size, '\0');
  if (H5Aread(attribute, type, items.data()) < 0) return -1;
  for (size_t at = 0; at < items.size(); at += size)
    list.push_back(items.substr(at, strnlen(&items[at], size)));
  return 0;
}

struct Contents {
  Json arrays = Json::object();
  Json texts = Json::object();
  int64_t spare_floats = 0;
};

herr_t AddArray(hid_t dataset, const char* path, Contents& contents) {
  const hid_t space = H5Dget_space(dataset);
  const hid_t layout = H5Dget_create_plist(dataset);
  const hssize_t count = H5Sget_simple_extent_npoints(space);
  if (count < 0 || H5Pget_external_count(layout) != 0 ||
      H5Pget_layout(layout) == H5D_VIRTUAL)
    return -1;
  Json& array = contents.arrays[path];
  array["shape"] = ShapeOf(space);
  if (H5Tget_class(H5Dget_type(dataset)) != H5T_FLOAT) return 0;
  if (count > contents.spare_floats) return -1;
  contents.spare_floats -= count;
  std::vector<uint8_t> bytes(count * sizeof(float));
  if (count > 0 && H5Dread(dataset, H5T_IEEE_F32LE, H5S_ALL, H5S_ALL,
                           H5P_DEFAULT, bytes.data()) < 0)
    return -1;
  array["floats"] = Json::binary(std::move(bytes));
  return 0;
}

herr_t AddObject(hid_t root, const char* path, const H5L_info_t* link,
                 void* data) {
  auto& contents = *static_cast<Contents*>(data);
  const absl::string_view name = path;
  if (link->type != H5L_TYPE_HARD || absl::StartsWith(name, "optimizer/") ||
      absl::StartsWith(name, "optimizer_weights/"))
    return 0;
  if (contents.arrays.size() + contents.texts.size() > kMaxNamedArrays ||
      name.size() > kMaxTensorName)
    return -1;
  const hid_t object = H5Oopen(root, path, H5P_DEFAULT);
  const herr_t result =
      H5Iget_type(object) == H5I_DATASET
          ? AddArray(object, path, contents)
          : H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, AddTexts,
                        &contents.texts[path]);
  H5Oclose(object);
  return result;
}

// As CBOR, or else empty.
std::vector<uint8_t> ReadContents(absl::Span<const uint8_t> bytes,
                                  int64_t most_floats) {
  H5PLset_loading_state(0);
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_core(access, 1, /*backing_store=*/false);
  H5Pset_file_image(access, const_cast<uint8_t*>(bytes.data()), bytes.size());
  // The library refuses an image whose name is that of a file.
  const hid_t file = H5Fopen("/dev/null/image", H5F_ACC_RDONLY, access);
  Contents contents{Json::object(), Json::object(), most_floats};
  if (file < 0 ||
      H5Aiterate2(file, H5_INDEX_NAME, H5_ITER_INC, nullptr, AddTexts,
                  &contents.texts[""]) < 0 ||
      H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, AddObject, &contents) < 0)
    return {};
  return Json::to_cbor(
      Json::array({std::move(contents.arrays), std::move(contents.texts)}));
}

// Some releases of Keras join paths as Windows does.
std::string WithSlashes(const std::string& path) {
  return absl::StrReplaceAll(path, {{"\\", "/"}});
}

}  // namespace

const std::vector<std::string>& Hdf5File::Texts(
    const std::string& group, const std::string& attribute) const {
  static const std::vector<std::string> kNone;
  const auto found = texts.find(group);
  if (found == texts.end() || found->second.count(attribute) == 0) return kNone;
  return found->second.at(attribute);
}

absl::StatusOr<Hdf5File> ParseHdf5(absl::Span<const uint8_t> file) {
  const auto size = static_cast<int64_t>(file.size());
  // Its arrays may be compressed.
  const int64_t most_floats =
      std::min(kMaxDenseWeights, kMaxImportTensor + 4 * size);
  const auto most_seconds = static_cast<int>(5 + (size >> 24));
  const auto cbor =
      RunInChild([&] { return ReadContents(file, most_floats); },
                 4 * (size + most_floats * sizeof(float)), most_seconds);
  if (!cbor.ok() && !absl::IsDataLoss(cbor.status())) return cbor.status();
  const Json contents =
      Json::from_cbor(cbor.value_or(std::vector<uint8_t>()), /*strict=*/true,
                      /*allow_exceptions=*/false);
  if (contents.is_discarded())
    return absl::DataLossError(
        "truncated or corrupt HDF5, or its data are too large or in another "
        "file");
  Hdf5File result;
  for (const auto& item : contents[0].items()) {
    const Json& array = item.value();
    const bool is_float = array.contains("floats");
    const StoredLayout layout{
        is_float ? "float" : "other",
        is_float ? StoredType::kFloat32 : StoredType::kOther,
        array["shape"].get<std::vector<int64_t>>()};
    if (std::any_of(layout.shape.begin(), layout.shape.end(),
                    [](int64_t n) { return n < 0; }))
      return absl::DataLossError("corrupt HDF5: a size is out of range");
    absl::Span<const uint8_t> data;
    if (is_float) data = array["floats"].get_binary();
    SM_ASSIGN_OR_RETURN(result.arrays[WithSlashes(item.key())],
                        DecodeArray(layout, data));
  }
  for (const auto& group : contents[1].items()) {
    if (!group.value().is_null())
      group.value().get_to(result.texts[WithSlashes(group.key())]);
  }
  return result;
}

}  // namespace sparse_matmul::internal::keras
