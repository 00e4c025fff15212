// A Keras model's config as a tree of layers, each with its weights.

#ifndef TOOLS_IMPORT_KERAS_CONFIG_H_
#define TOOLS_IMPORT_KERAS_CONFIG_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "nlohmann/json.hpp"
#include "tools/import/keras/weights.h"

namespace sparse_matmul::internal::keras {

using Json = nlohmann::json;

// Any number, brought within 32 bits. It throws for anything else.
inline int32_t IntegerOf(const Json& number) {
  return static_cast<int32_t>(
      std::clamp<double>(number.get<double>(), INT32_MIN, INT32_MAX));
}

// One result of one call of a layer.
struct Source {
  std::string layer;
  size_t call = 0;
  size_t result = 0;
};

// These throw a Json::exception for a setting of the wrong type.
struct KerasLayer {
  bool Has(const char* key) const {
    return config->contains(key) && !config->at(key).is_null();
  }
  template <typename Setting>
  Setting Get(const char* key, Setting otherwise) const {
    if (!Has(key)) return otherwise;
    if constexpr (std::is_integral_v<Setting>) {
      return IntegerOf(config->at(key));
    } else {
      return config->at(key).get<Setting>();
    }
  }
  // Some files have 0 and 1.
  bool Get(const char* key, bool otherwise) const {
    if (!Has(key)) return otherwise;
    const Json& flag = config->at(key);
    return flag.is_number() ? flag != 0 : flag.get<bool>();
  }
  // A number, or lists of them, end to end. Null becomes -1.
  std::vector<int64_t> Integers(const char* key) const;

  bool is_model() const {
    return type == "Sequential" || type == "Functional" || type == "Model";
  }

  std::string type;
  std::string name;
  const Json* config = nullptr;
  std::vector<const StoredArray*> weights;
  std::vector<std::vector<Source>> calls;  // The inputs of each.

  // A model's layers, or what a wrapper holds.
  std::vector<KerasLayer> layers;
  std::vector<Source> inputs;  // Of a model. Each is an InputLayer's.
  std::vector<Source> outputs;
};

// The result points into both. A Sequential gets the calls that it implies.
absl::StatusOr<KerasLayer> ReadConfig(const Json& model,
                                      const Weights& weights);

}  // namespace sparse_matmul::internal::keras

#endif  // TOOLS_IMPORT_KERAS_CONFIG_H_
