#include "tools/cli/html/picture.h"

#include <png.h>

#include <string>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace sparse_matmul::internal {

absl::StatusOr<std::string> ToDataUrl(const Picture& picture) {
  static_assert(sizeof(Colour) == PNG_IMAGE_SAMPLE_SIZE(PNG_FORMAT_RGBA));
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = picture.width;
  image.height = picture.height;
  image.format = PNG_FORMAT_RGBA_COLORMAP;
  image.colormap_entries = picture.palette.size();

  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string png(size, '\0');
  if (png_image_write_to_memory(&image, png.data(), &size,
                                /*convert_to_8_bit=*/0, picture.pixels.data(),
                                /*row_stride=*/0,
                                picture.palette.data()) == 0) {
    return absl::InternalError(
        absl::StrCat("cannot make a picture: ", image.message));
  }
  png.resize(size);
  return absl::StrCat("data:image/png;base64,", absl::Base64Escape(png));
}

std::string ToCss(Colour colour) {
  return absl::StrFormat("#%02x%02x%02x%02x", colour.red, colour.green,
                         colour.blue, colour.alpha);
}

}  // namespace sparse_matmul::internal
