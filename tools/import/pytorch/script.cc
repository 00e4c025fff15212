#include "tools/import/pytorch/script.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace sparse_matmul::internal::pytorch {
namespace {

using Kind = Expression::Kind;

bool IsInName(char c) { return absl::ascii_isalnum(c) || c == '_'; }

absl::string_view LeadingName(absl::string_view text) {
  return text.substr(
      0, std::find_if_not(text.begin(), text.end(), IsInName) - text.begin());
}

// NOLINTBEGIN(misc-no-recursion): a line has a bounded number of parts.
class Parser {
 public:
  explicit Parser(absl::string_view line) : rest_(line) {}

  bool Accept(absl::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  bool succeeded() const { return !failed_ && rest_.empty(); }

  // Up to `end`, or to the end of the line. One item without a comma stands for
  // itself, unless `always_list`.
  Expression Items(absl::string_view end, bool always_list) {
    Expression list{Kind::kList};
    while (!failed_ && !(end.empty() ? rest_.empty() : Accept(end))) {
      list.parts.push_back(One());
      // A keyword's value is all that counts.
      if (end == ")" && Accept("=")) list.parts.back() = One();
      always_list = Accept(",") || always_list;
    }
    if (always_list || list.parts.size() != 1) return list;
    return std::move(list.parts[0]);
  }

 private:
  absl::string_view Take(size_t count) {
    failed_ = failed_ || count == 0 || count > rest_.size();
    const absl::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool HasRoom() {
    constexpr int kMostParts = 500;
    failed_ = failed_ || ++parts_ > kMostParts;
    return !failed_;
  }

  Expression Primary() {
    if (!HasRoom()) return {};
    if (Accept("(")) return Items(")", /*always_list=*/false);
    if (Accept("[")) return Items("]", /*always_list=*/true);
    if (Accept("\"")) {
      const absl::string_view quoted = Take(rest_.find('"') + 1);
      return {Kind::kText, absl::StripSuffix(quoted, "\"")};
    }
    if (!rest_.empty() && (absl::ascii_isdigit(rest_[0]) || rest_[0] == '-'))
      return {Kind::kNumber,
              Take(std::min(rest_.find_first_not_of("0123456789.e+-"),
                            rest_.size()))};
    return {Kind::kName, Take(LeadingName(rest_).size())};
  }

  Expression One() {
    Expression whole = Primary();
    while (HasRoom()) {
      Expression outer;
      if (Accept(".")) {
        outer = {Kind::kAttribute, Take(LeadingName(rest_).size())};
      } else if (Accept("(")) {
        outer = Items(")", /*always_list=*/true);
        outer.kind = Kind::kCall;
      } else if (Accept("[")) {
        outer.kind = Kind::kIndex;
        outer.parts.push_back(Items("]", /*always_list=*/false));
      } else {
        break;
      }
      outer.parts.insert(outer.parts.begin(), std::move(whole));
      whole = std::move(outer);
    }
    return whole;
  }

  absl::string_view rest_;
  int parts_ = 0;
  bool failed_ = false;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

ScriptClass FindClass(absl::string_view source, absl::string_view name) {
  ScriptClass found;
  const size_t start = source.find(absl::StrCat("class ", name, "("));
  if (start == absl::string_view::npos) return found;
  found.source = source.substr(start, source.find("\nclass ", start) - start);
  Method* method = nullptr;
  bool in_signature = false;
  for (absl::string_view line :
       absl::StrSplit(found.source, '\n', absl::SkipWhitespace())) {
    if (absl::ConsumePrefix(&line, "  def ")) {
      method = &found.methods[LeadingName(line)];
      line = line.substr(line.find('(') + 1);
      in_signature = true;
    }
    line = absl::StripAsciiWhitespace(line);
    if (in_signature) {
      // Each parameter has a line of its own.
      method->parameters.push_back(LeadingName(line));
      in_signature = !absl::EndsWith(line, ":");
    } else if (method != nullptr) {
      method->lines.push_back(line);
    } else if (absl::StrContains(line, " : Final[")) {
      const absl::string_view value = line.substr(line.rfind(' ') + 1);
      found.constants[LeadingName(line)] =
          absl::StripSuffix(absl::StripPrefix(value, "\""), "\"");
    }
  }
  return found;
}

std::optional<Statement> ParseStatement(absl::string_view line) {
  Statement statement{line, std::nullopt, {}};
  Parser parser(line);
  if (!parser.Accept("return "))
    statement.target = parser.Items("=", /*always_list=*/false);
  statement.value = parser.Items("", /*always_list=*/false);
  if (!parser.succeeded()) return std::nullopt;
  return statement;
}

}  // namespace sparse_matmul::internal::pytorch
