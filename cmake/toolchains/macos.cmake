# macOS 11 and later, from Linux. SPARSE_MATMUL_ARCH is arm64 or x86_64. On a Mac,
# and for iOS, CMake needs no toolchain file.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SPARSE_MATMUL_ARCH)
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR ${SPARSE_MATMUL_ARCH})
string(REPLACE arm64 aarch64 zig_target "${SPARSE_MATMUL_ARCH}-macos.11.0")
include("${CMAKE_CURRENT_LIST_DIR}/zig.cmake")
find_program(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool-14 REQUIRED)

# Zig has none of Apple's frameworks.
cmake_path(SET frameworks NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../tools/cross/apple")
string(APPEND CMAKE_C_FLAGS_INIT " -F \"${frameworks}\"")
string(APPEND CMAKE_CXX_FLAGS_INIT " -F \"${frameworks}\"")
set(CMAKE_CXX_LINKER_LAUNCHER "${frameworks}/link.sh")

set(CMAKE_INSTALL_NAME_DIR @rpath)
set(CMAKE_BUILD_WITH_INSTALL_NAME_DIR ON)
set(CMAKE_USER_MAKE_RULES_OVERRIDE "${frameworks}/rules.cmake")
