#include "tools/cli/html/text.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/types/span.h"
#include "nlohmann/json.hpp"

namespace sparse_matmul::internal {
namespace {

// Exporters' names differ at either end, so both are kept.
std::string Shorten(absl::string_view name) {
  constexpr size_t kMostBytes = 160;
  if (name.size() <= kMostBytes) return std::string(name);
  const auto start_of_character = [name](size_t at) {
    for (int back = 0; back < 3 && (name[at] & 0xc0) == 0x80; ++back) --at;
    return at;
  };
  return absl::StrCat(
      name.substr(0, start_of_character(kMostBytes / 2)), "…",
      name.substr(start_of_character(name.size() - kMostBytes / 2)));
}

std::string ToValidUtf8(const std::string& text) {
  using nlohmann::json;
  return json::parse(json(text).dump(/*indent=*/-1, /*indent_char=*/' ',
                                     /*ensure_ascii=*/false,
                                     json::error_handler_t::replace))
      .get<std::string>();
}

std::map<std::string, std::string> MakeEscapes() {
  std::map<std::string, std::string> escapes = {{"&", "&amp;"},
                                                {"<", "&lt;"},
                                                {">", "&gt;"},
                                                {"\"", "&quot;"},
                                                {"'", "&#39;"}};
  // The controls, then the line separators and those that set a direction.
  for (const auto& [first, last] : {std::pair(0x00, 0x1f),
                                    {0x7f, 0x9f},
                                    {0x2028, 0x202e},
                                    {0x2066, 0x2069}}) {
    for (int code = first; code <= last; ++code) {
      const std::string spelling = absl::StrFormat("\\u%04x", code);
      std::string character;
      absl::CUnescape(spelling, &character);
      escapes[character] = spelling;
    }
  }
  return escapes;
}

// Each unit is a thousand of the one before. The first has no fractions.
std::string WithUnit(double value, absl::Span<const char* const> units) {
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  int decimals = 0;
  if (unit > 0 && value < 99.95) decimals = value < 9.995 ? 2 : 1;
  return absl::StrFormat("%.*f&nbsp;%s", decimals, value, units[unit]);
}

}  // namespace

std::string EscapeName(absl::string_view name) {
  static const auto& escapes = *new auto(MakeEscapes());
  return absl::StrReplaceAll(ToValidUtf8(Shorten(name)), escapes);
}

std::string FormatCount(int64_t count) {
  if (count < 1000) return absl::StrCat(count);
  return absl::StrFormat("%s,%03d", FormatCount(count / 1000), count % 1000);
}

std::string FormatCount(int64_t count, absl::string_view one,
                        absl::string_view many) {
  return absl::StrCat(FormatCount(count), " ", count == 1 ? one : many);
}

std::string FormatShare(double share) {
  if (share == 0) return "0%";
  if (share < 0.0005) return "&lt;0.1%";
  if (share < 0.9995) return absl::StrFormat("%.1f%%", 100 * share);
  return share < 1 ? "&gt;99.9%" : "100%";
}

std::string FormatBytes(double bytes) {
  return WithUnit(bytes, {"B", "kB", "MB", "GB"});
}

std::string FormatTime(double microseconds) {
  return WithUnit(1000 * microseconds, {"ns", "µs", "ms", "s"});
}

}  // namespace sparse_matmul::internal
