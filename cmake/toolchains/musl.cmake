# x86-64 Linux with musl, for programs that are wholly static.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(zig_target x86_64-linux-musl)
include("${CMAKE_CURRENT_LIST_DIR}/zig.cmake")
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
set(CMAKE_LINKER ld CACHE FILEPATH "")
set(CMAKE_OBJCOPY objcopy CACHE FILEPATH "")
set(CMAKE_CROSSCOMPILING_EMULATOR env)
