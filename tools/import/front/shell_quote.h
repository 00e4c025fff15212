// Puts names from files into commands that a user can paste.

#ifndef TOOLS_IMPORT_FRONT_SHELL_QUOTE_H_
#define TOOLS_IMPORT_FRONT_SHELL_QUOTE_H_

#include <string>

#include "absl/strings/string_view.h"

namespace sparse_matmul::internal {

// One word that a shell reads back as `text`. It holds no control characters.
std::string ShellQuote(absl::string_view text);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_FRONT_SHELL_QUOTE_H_
