#include "tests/fuzz/mutate_json.h"

#include <algorithm>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "nlohmann/json.hpp"
#include "tests/fuzz/harness.h"
#include "tools/import/json_size.h"

namespace sparse_matmul::internal {
namespace {

using Json = nlohmann::json;

// Only the first of a list of numbers, or weights would take every turn.
std::vector<Json*> PlacesIn(Json& root) {
  std::vector<Json*> places = {&root};
  for (size_t i = 0; i < places.size(); ++i) {
    if (!places[i]->is_structured()) continue;
    const bool is_list = places[i]->is_array();
    for (Json& item : *places[i]) {
      places.push_back(&item);
      if (is_list && item.is_primitive() && places[i]->size() > 4) break;
    }
  }
  return places;
}

void Mutate(Json& root, std::minstd_rand& random) {
  constexpr double kNumbers[] = {0, 1, 2, 3, 4, 6, -1, 0.5, 1024, 1e30};
  const std::vector<Json*> places = PlacesIn(root);
  Json& place = *places[random() % places.size()];
  const Json other = *places[random() % places.size()];
  const size_t kind = random() % 4;
  if (place.is_array() && !place.empty() && kind < 2) {
    kind == 0 ? place.erase(place.size() - 1) : place.push_back(Json(place[0]));
  } else if (place.is_object() && other.is_object() && kind < 3) {
    place.update(other);
  } else if (place.is_boolean()) {
    place = !place.get<bool>();
  } else if (place.is_number() && kind < 3) {
    place = kNumbers[random() % std::size(kNumbers)];
  } else {
    place = kind == 3 ? Json() : other;
  }
}

}  // namespace

size_t MutateJson(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 8 > 0 && MeasureJson({data, size}).depth < 100) {
    auto json = nlohmann::json::parse(data, data + size, nullptr, false);
    if (!json.is_discarded()) {
      Mutate(json, random);
      const std::string text = json.dump();
      if (text.size() <= max_size)
        return std::copy(text.begin(), text.end(), data) - data;
    }
  }
  return LLVMFuzzerMutate(data, size, max_size);
}

}  // namespace sparse_matmul::internal
