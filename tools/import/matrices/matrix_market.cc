#include "tools/import/matrices/matrix_market.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/matrices/entries.h"

namespace sparse_matmul::internal {
namespace {

constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr size_t kLongestLine = 1024;  // As the format says. Comments aside.

using Words = std::vector<absl::string_view>;

class Parser {
 public:
  explicit Parser(absl::string_view text) : rest_(text) {}

  int64_t line() const { return line_; }

  absl::StatusOr<Entries> Parse() {
    SM_RETURN_IF_ERROR(ReadBanner());
    SM_ASSIGN_OR_RETURN(const Words words, NextWords(is_array_ ? 2 : 3));
    std::vector<int64_t> sizes;
    for (const absl::string_view word : words) {
      SM_ASSIGN_OR_RETURN(sizes.emplace_back(), ToCount(word));
    }
    SM_ASSIGN_OR_RETURN(Entries entries, Entries::Create({sizes[0], sizes[1]}));
    if (mirror_ != 0 && sizes[0] != sizes[1])
      return Invalid("a symmetric matrix must be square");
    SM_RETURN_IF_ERROR(is_array_ ? ReadArray(entries)
                                 : ReadCoordinates(sizes[2], entries));
    if (!NextLine().empty())
      return Invalid("there are more entries than it declares");
    return entries;
  }

 private:
  static Words Split(absl::string_view line) {
    return absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
  }

  static absl::StatusOr<int64_t> ToCount(absl::string_view word) {
    int64_t count = 0;
    if (absl::SimpleAtoi(word, &count) && count >= 0) return count;
    return Invalid(Describe("the number", word), " is not a size or an index");
  }

  static absl::StatusOr<double> ToValue(absl::string_view word) {
    double value = 0;
    if (absl::SimpleAtod(word, &value)) return value;
    return Invalid(Describe("the value", word), " is not a number");
  }

  absl::string_view TakeLine() {
    const absl::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    ++line_;
    return absl::StripAsciiWhitespace(line);
  }

  // Passes over comments and blank lines. Empty at the end.
  absl::string_view NextLine() {
    while (!rest_.empty()) {
      const absl::string_view line = TakeLine();
      if (!line.empty() && line[0] != '%') return line;
    }
    return {};
  }

  absl::StatusOr<Words> NextWords(size_t count) {
    const absl::string_view line = NextLine();
    if (line.empty()) return absl::DataLossError("truncated: it ends too soon");
    if (line.size() > kLongestLine)
      return Invalid("it is too long: the limit is ", kLongestLine,
                     " characters");
    Words words = Split(line);
    if (words.size() != count)
      return Invalid("it has ", words.size(), " number(s) instead of ", count);
    return words;
  }

  absl::Status ReadBanner() {
    const std::string banner =
        absl::AsciiStrToLower(TakeLine().substr(0, kLongestLine));
    const Words words = Split(banner);
    if (words.size() != 5 || words[0] != "%%matrixmarket" ||
        words[1] != "matrix" ||
        (words[2] != "coordinate" && words[2] != "array"))
      return Invalid(
          "it is not like %%MatrixMarket matrix coordinate real general");
    is_array_ = words[2] == "array";
    is_pattern_ = words[3] == "pattern" && !is_array_;
    if (!is_pattern_ && words[3] != "real" && words[3] != "double" &&
        words[3] != "integer" && words[3] != "unsigned-integer")
      return Invalid(Describe("the field", words[3]), " is not real numbers");
    if (words[4] == "symmetric" || words[4] == "hermitian") mirror_ = 1;
    if (words[4] == "skew-symmetric") mirror_ = -1;
    if (mirror_ == 0 && words[4] != "general")
      return Invalid(Describe("the symmetry", words[4]), " is unknown");
    return absl::OkStatus();
  }

  absl::Status Add(int64_t row, int64_t col, double value,
                   Entries& entries) const {
    SM_RETURN_IF_ERROR(entries.Add(row, col, value));
    if (mirror_ == 0 || row == col) return absl::OkStatus();
    std::swap(row, col);
    return entries.Add(row, col, mirror_ * value);
  }

  // By columns. Of a symmetric matrix, it has only the lower triangle.
  absl::Status ReadArray(Entries& entries) {
    for (int col = 0; col < entries.cols(); ++col) {
      const int top = mirror_ == 0 ? 0 : mirror_ > 0 ? col : col + 1;
      for (int row = top; row < entries.rows(); ++row) {
        SM_ASSIGN_OR_RETURN(const Words words, NextWords(1));
        SM_ASSIGN_OR_RETURN(const double value, ToValue(words[0]));
        SM_RETURN_IF_ERROR(Add(row, col, value, entries));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadCoordinates(int64_t count, Entries& entries) {
    bool has_upper = false;
    bool has_lower = false;
    for (int64_t i = 0; i < count; ++i) {
      SM_ASSIGN_OR_RETURN(const Words words, NextWords(is_pattern_ ? 2 : 3));
      SM_ASSIGN_OR_RETURN(const int64_t row, ToCount(words[0]));
      SM_ASSIGN_OR_RETURN(const int64_t col, ToCount(words[1]));
      SM_ASSIGN_OR_RETURN(const double value,
                          ToValue(is_pattern_ ? "1" : words[2]));
      if (row == 0 || col == 0) return Invalid("rows and columns count from 1");
      has_upper |= row < col;
      has_lower |= row > col;
      // Mirroring a matrix that is written out in full would double it.
      if (mirror_ != 0 && has_upper && has_lower) {
        return Invalid(
            "it is called symmetric, but has entries on both sides of "
            "the diagonal. If it lists them all, call it general");
      }
      SM_RETURN_IF_ERROR(Add(row - 1, col - 1, value, entries));
    }
    return absl::OkStatus();
  }

  absl::string_view rest_;
  int64_t line_ = 0;
  bool is_array_ = false;
  bool is_pattern_ = false;  // Each entry is 1.
  int mirror_ = 0;           // An entry's factor across the diagonal.
};

}  // namespace

bool LooksLikeMatrixMarket(absl::string_view text) {
  return absl::StartsWithIgnoreCase(absl::StripPrefix(text, kByteOrderMark),
                                    "%%MatrixMarket");
}

absl::StatusOr<BlockCsr> ParseMatrixMarket(absl::string_view text) {
  Parser parser(absl::StripPrefix(text, kByteOrderMark));
  absl::StatusOr<Entries> entries = parser.Parse();
  if (!entries.ok())
    return InContext(absl::StrCat("line ", parser.line()), entries.status());
  return (*std::move(entries)).Finish();
}

}  // namespace sparse_matmul::internal
