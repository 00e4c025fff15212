// Opens files by paths that are UTF-8 on every system.

#ifndef NUMERICS_PLATFORM_FILES_H_
#define NUMERICS_PLATFORM_FILES_H_

#include <cstdio>
#include <filesystem>
#include <string>

namespace sparse_matmul::internal {

std::filesystem::path NativePath(const std::string& path);

// For bytes, and closed to child processes. Null, with errno set, if it fails.
std::FILE* OpenToRead(const std::string& path);

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_PLATFORM_FILES_H_
