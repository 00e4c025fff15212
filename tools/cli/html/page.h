// The page that `sparse-matmul inspect --html` writes.

#ifndef TOOLS_CLI_HTML_PAGE_H_
#define TOOLS_CLI_HTML_PAGE_H_

#include <string>

#include "absl/status/statusor.h"
#include "tools/cli/html/survey.h"

namespace sparse_matmul::internal {

// A whole document, with no script and nothing to fetch, about the model at
// `path`. It takes a few megabytes at most, whatever the model.
absl::StatusOr<std::string> MakePage(const std::string& path,
                                     const Survey& survey);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_HTML_PAGE_H_
