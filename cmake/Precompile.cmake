# Precompiles other projects' headers, which are most of what each file parses,
# and those of ours that nearly all of a target includes anyway. clang-tidy runs
# without them, and so notices an include that is missing.

# ccache otherwise passes over every file that uses such a header, and parses
# each twice.
if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES "(^|/)ccache$")
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_DEPEND=1
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# sparse_matmul_precompile(TARGET [HEADER...]) takes the usual headers, and these.
function(sparse_matmul_precompile target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <chrono> <cmath> <functional> <map> <memory> <numeric>
    <optional> <random> <set> <string> <variant> <vector>
    <absl/algorithm/container.h> <absl/functional/function_ref.h>
    <absl/status/statusor.h> <absl/strings/escaping.h> <absl/strings/str_cat.h>
    <absl/strings/str_format.h> <absl/strings/str_join.h>
    <absl/strings/str_split.h> <absl/types/span.h>
    ${ARGN})
endfunction()
