#include "tools/import/amps/field.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "nlohmann/json.hpp"
#include "numerics/platform/errors.h"
#include "tools/import/json_size.h"

namespace sparse_matmul::internal::importer::amps {
namespace {

using Json = nlohmann::json;

constexpr int kMostDepth = 64;

absl::Status ParseText(absl::Span<const uint8_t> text, Json& json) {
  if (text.size() > kMaxAmpBytes)
    return Invalid("too large: the limit is ", kMaxAmpBytes, " bytes");
  const JsonSize size = MeasureJson(text);
  if (size.items > kMaxAmpValues)
    return Invalid("it has too many values: the limit is ", kMaxAmpValues);
  if (size.depth > kMostDepth)
    return Invalid("it is nested too deeply: the limit is ", kMostDepth);
  try {
    json = Json::parse(text.begin(), text.end());
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size())
      return absl::DataLossError("truncated: its JSON has no end");
    const char found =
        static_cast<char>(text[std::max<size_t>(error.byte, 1) - 1]);
    return Invalid(
        "it is not valid JSON, at byte ", error.byte,
        found == 'N' || found == 'I' ? ": JSON has no NaN or Infinity" : "");
  } catch (const Json::out_of_range&) {
    return Invalid("it has a number that is too large");
  }
  return absl::OkStatus();
}

// None unless a float holds it.
std::optional<double> ToNumber(const Json& json) {
  double number = 0;
  if (json.is_number()) {
    number = json.get<double>();
  } else if (!json.is_string() ||
             !absl::SimpleAtod(json.get_ref<const std::string&>(), &number)) {
    return std::nullopt;
  }
  if (std::abs(number) <= std::numeric_limits<float>::max()) return number;
  return std::nullopt;
}

// The sizes of the first list at each depth.
std::vector<int64_t> ShapeOf(const Json& json) {
  std::vector<int64_t> shape;
  for (const Json* at = &json; at->is_array(); at = &at->front()) {
    shape.push_back(static_cast<int64_t>(at->size()));
    if (at->empty()) break;
  }
  return shape;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth of the file is bounded.
bool Flatten(const Json& json, absl::Span<const int64_t> shape,
             std::vector<float>& floats) {
  if (shape.empty()) {
    const std::optional<double> number = ToNumber(json);
    floats.push_back(static_cast<float>(number.value_or(0)));
    return number.has_value();
  }
  if (!json.is_array() || static_cast<int64_t>(json.size()) != shape[0])
    return false;
  for (const Json& item : json) {
    if (!Flatten(item, shape.subspan(1), floats)) return false;
  }
  return true;
}

std::vector<int64_t> WithoutOnes(absl::Span<const int64_t> shape) {
  std::vector<int64_t> rest(shape.begin(), shape.end());
  rest.erase(std::remove(rest.begin(), rest.end(), 1), rest.end());
  return rest;
}

}  // namespace

void Field::Parse(absl::Span<const uint8_t> text, absl::Status& status,
                  absl::FunctionRef<void(const Field&)> read) {
  Json json;
  status.Update(ParseText(text, json));
  if (status.ok()) read(Field(&json, "", status));
}

bool Field::present() const { return json_ != nullptr && !json_->is_null(); }
bool Field::is_object() const { return present() && json_->is_object(); }
bool Field::is_list() const { return present() && json_->is_array(); }
bool Field::is_number() const { return present() && json_->is_number(); }
bool Field::is_text() const { return present() && json_->is_string(); }

Field Field::operator[](absl::string_view key) const {
  const Json* member = nullptr;
  if (present() && Expect(is_object(), "an object")) {
    const auto found = json_->find(std::string(key));
    if (found != json_->end()) member = &*found;
  }
  return {member,
          absl::StrCat(place_, place_.empty() ? "" : ".",
                       absl::Utf8SafeCEscape(key)),
          *status_};
}

std::vector<std::pair<std::string, Field>> Field::Members() const {
  std::vector<std::pair<std::string, Field>> members;
  if (!Expect(is_object(), "an object")) return members;
  if (json_->size() > kMaxAmpItems) {
    Refuse(absl::StrCat("has more than ", kMaxAmpItems, " keys"));
    return members;
  }
  for (const auto& member : json_->items())
    members.emplace_back(member.key(), (*this)[member.key()]);
  return members;
}

std::vector<Field> Field::Items() const {
  if (!Expect(is_list() && !json_->empty() && json_->size() <= kMaxAmpItems,
              absl::StrCat("a list of 1 to ", kMaxAmpItems, " items")))
    return {Field(nullptr, place_, *status_)};
  std::vector<Field> items;
  for (const Json& item : *json_) {
    items.push_back(
        {&item, absl::StrCat(place_, "[", items.size(), "]"), *status_});
  }
  return items;
}

void Field::AllowOnly(absl::Span<const absl::string_view> keys) const {
  for (const auto& [key, member] : Members()) {
    if (member.present() && !absl::c_linear_search(keys, key))
      member.Refuse("is an unknown key, which may change the sound");
  }
}

int Field::Size(int most, std::optional<int> otherwise) const {
  if (!present() && otherwise.has_value()) return *otherwise;
  const double number = is_number() ? json_->get<double>() : 0;
  return Expect(number >= 1 && number <= most && number == std::floor(number),
                absl::StrCat("a whole number from 1 to ", most))
             ? static_cast<int>(number)
             : 1;
}

double Field::Number(std::optional<double> otherwise) const {
  if (!present() && otherwise.has_value()) return *otherwise;
  const auto number = present() ? ToNumber(*json_) : std::nullopt;
  Expect(number.has_value(), "a number that float32 holds");
  return number.value_or(0);
}

bool Field::Flag(std::optional<bool> otherwise) const {
  if (!present() && otherwise.has_value()) return *otherwise;
  if (present() && json_->is_boolean()) return json_->get<bool>();
  const double number = is_number() ? json_->get<double>() : -1;
  return Expect(number == 0 || number == 1, "true or false") && number == 1;
}

std::string Field::Text(const char* otherwise) const {
  if (!present() && otherwise != nullptr) return otherwise;
  return Expect(is_text(), "a string") ? json_->get<std::string>() : "";
}

std::vector<float> Field::Floats() const {
  std::vector<float> floats;
  if (!Expect(present() && Flatten(*json_, ShapeOf(*json_), floats),
              "an array of numbers that float32 holds"))
    floats.clear();
  return floats;
}

std::vector<float> Field::Floats(absl::Span<const int64_t> shape) const {
  std::vector<float> floats = Floats();
  if (!status_->ok()) return {};
  const std::vector<int64_t> own = ShapeOf(*json_);
  if (WithoutOnes(own) == WithoutOnes(shape)) return floats;
  Refuse(absl::StrCat("has the shape ", Bracketed(own), ", but needs ",
                      Bracketed(shape)));
  return {};
}

std::string Field::AsJson() const { return present() ? json_->dump() : "null"; }

void Field::Refuse(absl::string_view cause) const {
  if (status_->ok())
    *status_ = Invalid(place_.empty() ? "it" : place_, " ", cause);
}

bool Field::Expect(bool fits, absl::string_view what) const {
  if (!fits) Refuse(present() ? absl::StrCat("is not ", what) : "is missing");
  return fits;
}

}  // namespace sparse_matmul::internal::importer::amps
