#include "tools/import/arrays/npy_header.h"

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

constexpr size_t kMaxAxes = 64;  // As in NumPy.

absl::Status Malformed(absl::string_view expected) {
  return absl::DataLossError(
      absl::StrCat("corrupt .npy header: expected ", expected));
}

class Parser {
 public:
  explicit Parser(absl::string_view text) : rest_(text) {}

  absl::StatusOr<NpyHeader> Parse() {
    SM_RETURN_IF_ERROR(ParseList("{", "}", [this] { return ParseEntry(); }));
    if (keys_.size() != 3) return Malformed("descr, fortran_order and shape");
    if (!absl::StripAsciiWhitespace(rest_).empty()) return Malformed("its end");
    return header_;
  }

 private:
  bool Take(absl::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  // Items between brackets, with commas between them and maybe after the last.
  template <typename ItemParser>
  absl::Status ParseList(const char* open, const char* close,
                         ItemParser parse_item) {
    if (!Take(open)) return Malformed(open);
    while (!Take(close)) {
      SM_RETURN_IF_ERROR(parse_item());
      if (!Take(",")) return Take(close) ? absl::OkStatus() : Malformed(close);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> ParseString() {
    for (const char* quote : {"'", "\""}) {
      if (!Take(quote)) continue;
      const size_t length = rest_.find(quote);
      if (length == absl::string_view::npos) break;
      std::string text(rest_.substr(0, length));
      rest_.remove_prefix(length + 1);
      return text;
    }
    return Malformed("a string");
  }

  absl::Status ParseEntry() {
    SM_ASSIGN_OR_RETURN(const std::string key, ParseString());
    if (!keys_.insert(key).second) return Malformed("each key once");
    if (!Take(":")) return Malformed("a colon");
    if (key == "descr") return ParseDescr();
    if (key == "fortran_order") return ParseOrder();
    if (key != "shape") return Malformed("descr, fortran_order or shape");
    return ParseList("(", ")", [this] { return ParseAxis(); });
  }

  absl::Status ParseDescr() {
    if (Take("[")) return SkipFields();
    SM_ASSIGN_OR_RETURN(header_.descr, ParseString());
    return absl::OkStatus();
  }

  // Passes the rest of a list that may hold strings and other lists.
  absl::Status SkipFields() {
    header_.descr = std::string(kStructuredDescr);
    char quote = 0;
    size_t depth = 1;
    for (size_t i = 0; i < rest_.size(); ++i) {
      const char c = rest_[i];
      if (quote != 0) {
        if (c == '\\') ++i;
        if (c == quote) quote = 0;
      } else if (c == '\'' || c == '"') {
        quote = c;
      } else if (c == '[') {
        ++depth;
      } else if (c == ']' && --depth == 0) {
        rest_.remove_prefix(i + 1);
        return absl::OkStatus();
      }
    }
    return Malformed("]");
  }

  absl::Status ParseOrder() {
    header_.fortran_order = Take("True");
    if (header_.fortran_order || Take("False")) return absl::OkStatus();
    return Malformed("True or False");
  }

  absl::Status ParseAxis() {
    if (header_.shape.size() == kMaxAxes) return Malformed("fewer axes");
    int64_t size = 0;
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
    if (error != std::errc() || size < 0) return Malformed("a possible size");
    rest_.remove_prefix(end - rest_.data());
    Take("L");  // Python 2 marks long integers.
    header_.shape.push_back(size);
    return absl::OkStatus();
  }

  absl::string_view rest_;
  std::set<std::string> keys_;
  NpyHeader header_;
};

}  // namespace

absl::StatusOr<NpyHeader> ParseNpyHeader(absl::string_view text) {
  return Parser(text).Parse();
}

}  // namespace sparse_matmul::internal
