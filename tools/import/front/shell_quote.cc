#include "tools/import/front/shell_quote.h"

#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace sparse_matmul::internal {

std::string ShellQuote(absl::string_view text) {
  if (absl::c_any_of(text, absl::ascii_iscntrl)) {
    return absl::StrCat("$'", absl::Utf8SafeCEscape(text), "'");
  }
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}), "'");
}

}  // namespace sparse_matmul::internal
