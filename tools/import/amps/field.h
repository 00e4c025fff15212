// A place in a JSON file, which may hold anything or nothing.
//
// No call fails. The first fault is recorded, with its place, and calls then
// give harmless values, so that a reader need look only at the end.

#ifndef TOOLS_IMPORT_AMPS_FIELD_H_
#define TOOLS_IMPORT_AMPS_FIELD_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "nlohmann/json_fwd.hpp"

namespace sparse_matmul::internal::importer::amps {

class Field {
 public:
  // Parses `text`, and gives its root to `read`. Faults go to `status`.
  static void Parse(absl::Span<const uint8_t> text, absl::Status& status,
                    absl::FunctionRef<void(const Field&)> read);

  // Null counts as absent.
  bool present() const;
  bool is_object() const;
  bool is_list() const;
  bool is_number() const;
  bool is_text() const;

  Field operator[](absl::string_view key) const;
  std::vector<std::pair<std::string, Field>> Members() const;
  std::vector<Field> Items() const;  // There is at least one.

  // Refuses any member but these, unless it is null.
  void AllowOnly(absl::Span<const absl::string_view> keys) const;

  // Each needs the field to be present, unless it is given `otherwise`.
  int Size(int most, std::optional<int> otherwise = std::nullopt) const;
  double Number(std::optional<double> otherwise = std::nullopt) const;
  bool Flag(std::optional<bool> otherwise = std::nullopt) const;
  std::string Text(const char* otherwise = nullptr) const;

  // The numbers in nested lists, end to end. They may be written as strings.
  std::vector<float> Floats() const;
  // The same, for lists of this shape, give or take axes of size 1. It is empty
  // after a fault.
  std::vector<float> Floats(absl::Span<const int64_t> shape) const;

  std::string AsJson() const;

  void Refuse(absl::string_view cause) const;

 private:
  Field(const nlohmann::json* json, std::string place, absl::Status& status)
      : json_(json), place_(std::move(place)), status_(&status) {}

  // Whether it `fits`. If not, it is refused for not being `what`.
  bool Expect(bool fits, absl::string_view what) const;

  const nlohmann::json* json_;  // Null if there is nothing.
  std::string place_;
  absl::Status* status_;
};

}  // namespace sparse_matmul::internal::importer::amps

#endif  // TOOLS_IMPORT_AMPS_FIELD_H_
