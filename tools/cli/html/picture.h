// Pictures of few colours, and how a page holds one.

#ifndef TOOLS_CLI_HTML_PICTURE_H_
#define TOOLS_CLI_HTML_PICTURE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sparse_matmul::internal {

struct Colour {
  uint8_t red = 0;
  uint8_t green = 0;
  uint8_t blue = 0;
  uint8_t alpha = 255;
};

struct Picture {
  int width = 0;
  int height = 0;
  std::vector<Colour> palette;  // Up to 16 take half the room of up to 256.
  std::vector<uint8_t> pixels;  // Indices into it, row by row.
};

// A PNG file, as a `data:` address.
absl::StatusOr<std::string> ToDataUrl(const Picture& picture);

// As "#2f7de1ff".
std::string ToCss(Colour colour);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_HTML_PICTURE_H_
