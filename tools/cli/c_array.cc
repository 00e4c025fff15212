#include "tools/cli/c_array.h"

#include <cstddef>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/substitute.h"

namespace sparse_matmul::internal {
namespace {

constexpr size_t kBytesInLine = 20;

// The declarations give the constants external linkage in C++ too.
constexpr absl::string_view kOpening =
    R"(/* A model, written by `sparse-matmul convert --emit-c`. Compile or include this
   in one file of a program, and call

     smm_model_load_from_memory($0, $0_size, ...) */

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
extern const unsigned char $0[$1];
extern const size_t $0_size;
#ifdef __cplusplus
}
#endif

const size_t $0_size = $1;

#if defined(__GNUC__)
__attribute__((aligned(16)))
#elif defined(_MSC_VER)
__declspec(align(16))
#endif
const unsigned char $0[$1] = {
)";

}  // namespace

std::string CArrayName(const std::string& path) {
  std::string stem = std::filesystem::path(path).stem().string();
  for (char& c : stem) {
    if (!absl::ascii_isalnum(c)) c = ' ';
  }
  std::vector<std::string> words = absl::StrSplit(stem, ' ', absl::SkipEmpty());
  if (words.empty() || absl::ascii_isdigit(words[0][0])) {
    words.insert(words.begin(), "model");
  }
  return absl::StrCat(absl::StrJoin(words, "_"), "_smm");
}

std::vector<uint8_t> CArraySource(const std::string& name,
                                  absl::Span<const uint8_t> model) {
  std::vector<uint8_t> source;
  const auto append = [&](absl::string_view text) {
    source.insert(source.end(), text.begin(), text.end());
  };
  append(absl::Substitute(kOpening, name, model.size()));
  for (size_t i = 0; i < model.size(); i += kBytesInLine) {
    append(absl::StrJoin(model.subspan(i, kBytesInLine), ","));
    append(",\n");
  }
  append("};\n");
  return source;
}

}  // namespace sparse_matmul::internal
