#include "tools/import/keras/weights.h"

#include <cstddef>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "tools/import/checkpoint/tensor_index.h"

namespace sparse_matmul::internal::keras {
namespace {

constexpr const char* kListOfLayers[] = {"layers",
                                         "_layer_checkpoint_dependencies"};

std::string Join(absl::string_view group, absl::string_view name) {
  return absl::StrCat(group, group.empty() ? "" : "/", name);
}

// As Keras spells a class in a path: "simple_rnn", or "p_re_lu".
std::string SnakeCase(const std::string& type) {
  std::string words;
  for (size_t i = 0; i < type.size(); ++i) {
    if (i > 0 && absl::ascii_isupper(type[i]) &&
        (absl::ascii_islower(type[i - 1]) || absl::ascii_islower(type[i + 1])))
      words += '_';
    words += absl::ascii_tolower(type[i]);
  }
  return words;
}

std::vector<const StoredArray*> Numbered(const Hdf5File& file,
                                         const std::string& layer) {
  std::vector<const StoredArray*> arrays;
  while (true) {
    const auto found =
        file.arrays.find(Join(layer, absl::StrCat("vars/", arrays.size())));
    if (found == file.arrays.end()) return arrays;
    arrays.push_back(&found->second);
  }
}

// A file of numbered weights shows their roles by their number and shapes, and
// often by the layer's class in its path.
std::vector<const char*> RolesOf(absl::string_view layer,
                                 const std::vector<const StoredArray*>& own) {
  if (absl::EndsWith(layer, "/cell"))
    return {"kernel", "recurrent_kernel", "bias"};
  if (absl::StrContains(layer, "p_re_lu")) return {"alpha"};
  if (absl::StrContains(layer, "rms_normalization")) return {"scale"};
  if (own[0]->array.shape.size() > 1)
    return {absl::StrContains(layer, "embedding") ? "embeddings" : "kernel",
            "bias"};
  if (own.size() == 4)
    return {"gamma", "beta", "moving_mean", "moving_variance"};
  if (own.size() == 2 && !absl::StrContains(layer, "batch_normalization"))
    return {"gamma", "beta"};
  return {};
}

void AddNumbered(const Hdf5File& file, Checkpoint& checkpoint) {
  std::set<std::string> taken;
  for (const auto& [path, array] : file.arrays) {
    absl::string_view group = path;
    if (!absl::ConsumeSuffix(&group, "/vars/0")) continue;
    const auto own = Numbered(file, std::string(group));
    const std::vector<const char*> roles = RolesOf(group, own);
    const absl::string_view layer = absl::StripSuffix(group, "/cell");
    // A stateful layer saves its latest state beside its cell.
    if (layer == group && file.arrays.count(Join(layer, "cell/vars/0")) != 0)
      continue;
    absl::string_view place = layer;
    for (const char* list : kListOfLayers)
      absl::ConsumePrefix(&place, Join(list, ""));
    const std::vector<std::string>& name =
        file.Texts(Join(layer, "vars"), "name");
    const std::string prefix = CanonicalName(
        name.empty() || taken.count(name[0]) != 0 ? layer : name[0]);
    taken.insert(prefix);
    for (const absl::string_view alias : {layer, place})
      checkpoint.recorded.aliases[CanonicalName(alias)] = prefix;
    for (size_t i = 0; i < own.size(); ++i)
      checkpoint.arrays[JoinName(
          prefix, i < roles.size() ? roles[i] : absl::StrCat(i))] = *own[i];
  }
}

}  // namespace

Weights::Weights(const Hdf5File& file)
    : file_(&file),
      has_lists_(file.texts.count("model_weights") != 0 ||
                 !file.Texts("", "model_config").empty()),
      path_(has_lists_ ? "model_weights" : "") {}

Weights Weights::OfLayer(const std::string& name, const std::string& type,
                         int earlier) const {
  Weights layer = *this;
  if (!has_lists_) {
    const auto older = file_->arrays.lower_bound(Join(path_, kListOfLayers[1]));
    const bool is_older =
        older != file_->arrays.end() &&
        absl::StartsWith(older->first, Join(path_, kListOfLayers[1]));
    layer.path_ =
        Join(Join(path_, kListOfLayers[is_older ? 1 : 0]), SnakeCase(type));
    if (earlier > 0) absl::StrAppend(&layer.path_, "_", earlier);
  } else if (!names_.has_value()) {
    layer.path_ = Join(path_, name);
    layer.names_ = file_->Texts(layer.path_, "weight_names");
  } else {
    layer.names_.emplace();
    for (const std::string& weight : *names_) {
      if (absl::StrContains("/" + weight, absl::StrCat("/", name, "/")))
        layer.names_->push_back(weight);
    }
  }
  return layer;
}

Weights Weights::OfWrapped(const std::string& role) const {
  Weights layer = *this;
  if (!layer.names_.has_value()) {
    layer.path_ = Join(path_, role);
  } else if (role != "layer") {
    std::vector<std::string>& names = *layer.names_;
    if (role == "backward_layer")
      names.erase(names.begin(),
                  names.begin() + static_cast<ptrdiff_t>(names.size() / 2));
    if (role == "forward_layer") names.resize(names.size() / 2);
  }
  return layer;
}

std::vector<const StoredArray*> Weights::Own() const {
  if (!names_.has_value()) {
    std::vector<const StoredArray*> cell =
        Numbered(*file_, Join(path_, "cell"));
    return cell.empty() ? Numbered(*file_, path_) : cell;
  }
  std::vector<const StoredArray*> arrays;
  for (const std::string& name : *names_) {
    const auto found = file_->arrays.find(Join(path_, name));
    arrays.push_back(found != file_->arrays.end() ? &found->second : nullptr);
  }
  return arrays;
}

Checkpoint AsCheckpoint(const Hdf5File& file) {
  Checkpoint checkpoint;
  AddNumbered(file, checkpoint);
  if (!checkpoint.arrays.empty()) return checkpoint;
  // A layer's group holds its weights under their whole names, which begin with
  // the layer's again, and perhaps with the model's.
  for (const auto& [path, array] : file.arrays) {
    const std::string layer = path.substr(0, path.find('/'));
    const size_t again = path.find(absl::StrCat("/", layer, "/"));
    const bool is_listed = !file.Texts(layer, "weight_names").empty() &&
                           again != std::string::npos;
    checkpoint.arrays[is_listed ? path.substr(again + 1) : path] = array;
  }
  return checkpoint;
}

}  // namespace sparse_matmul::internal::keras
