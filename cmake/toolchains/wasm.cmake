# WebAssembly, with Emscripten. Tests run in Node. `emcmake cmake` does the same.

find_program(emcc emcc REQUIRED)
file(REAL_PATH "${emcc}" emcc)
cmake_path(GET emcc PARENT_PATH folder)
find_file(emscripten_toolchain Emscripten.cmake REQUIRED NO_CMAKE_FIND_ROOT_PATH
  PATHS "${folder}" /usr/share/emscripten PATH_SUFFIXES cmake/Modules/Platform)
# Older releases of Emscripten take a Node that has fetch() for a browser.
set(CMAKE_CROSSCOMPILING_EMULATOR node --no-experimental-fetch)
include("${emscripten_toolchain}")
