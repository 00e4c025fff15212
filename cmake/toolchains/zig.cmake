# Zig's Clang and libraries, for the system that `zig_target` names. The commands
# are those that tools/cross/toolchains.sh puts on PATH.

set(CMAKE_C_COMPILER zig-cc)
set(CMAKE_CXX_COMPILER zig-c++)
foreach(language C CXX)
  # Zig adds debugging information unless it is told not to.
  set(CMAKE_${language}_FLAGS_INIT "-target ${zig_target} -g0")
endforeach()
find_program(CMAKE_AR llvm-ar REQUIRED)
find_program(CMAKE_RANLIB llvm-ranlib REQUIRED)
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")
