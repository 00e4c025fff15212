// Names and numbers, as the HTML page writes them. Every result is valid UTF-8,
// and safe both between tags and in a quoted attribute.

#ifndef TOOLS_CLI_HTML_TEXT_H_
#define TOOLS_CLI_HTML_TEXT_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace sparse_matmul::internal {

// `name` may hold any bytes. Those that are not UTF-8 become U+FFFD, characters
// that control or reorder text are spelt out, as in \u001b, and a very long
// name loses its middle.
std::string EscapeName(absl::string_view name);

// "1,234,567".
std::string FormatCount(int64_t count);

// "1 matrix", "2 matrices".
std::string FormatCount(int64_t count, absl::string_view one,
                        absl::string_view many);

// "12.3%". Only none reads as "0%", and only all as "100%".
std::string FormatShare(double share);

// To three figures, in a unit that suits them: "1.23 MB", "45.6 µs".
std::string FormatBytes(double bytes);
std::string FormatTime(double microseconds);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_HTML_TEXT_H_
