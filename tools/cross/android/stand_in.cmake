# Compiles for Android's ABIs where there is no NDK. musl's headers stand in for
# bionic's, so the objects show only that the code compiles. Nothing can link them.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ANDROID_ABI)
set(CMAKE_SYSTEM_NAME Android)
set(CMAKE_SYSTEM_VERSION 1)  # CMake then looks for no NDK.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)

if(ANDROID_ABI STREQUAL armeabi-v7a)
  set(CMAKE_SYSTEM_PROCESSOR armv7-a)
  set(triple armv7a-linux-androideabi24)
  set(arch arm)
else()
  set(CMAKE_SYSTEM_PROCESSOR aarch64)
  set(triple aarch64-linux-android24)
  set(arch aarch64)
endif()

find_program(CMAKE_CXX_COMPILER zig-clang REQUIRED)
set(CMAKE_C_COMPILER "${CMAKE_CXX_COMPILER}")
find_program(CMAKE_AR llvm-ar REQUIRED)
find_program(CMAKE_RANLIB llvm-ranlib REQUIRED)
cmake_path(SET zig NORMALIZE "${CMAKE_CXX_COMPILER}/../../ziglang/lib")

set(CMAKE_CXX_FLAGS_INIT "--target=${triple} -nostdinc")
foreach(folder libcxx/include libcxxabi/include include libc/include/${arch}-linux-musl
    libc/include/generic-musl libc/include/${arch}-linux-any libc/include/any-linux-any)
  string(APPEND CMAKE_CXX_FLAGS_INIT " -isystem \"${zig}/${folder}\"")
endforeach()
string(APPEND CMAKE_CXX_FLAGS_INIT " -isystem \"${CMAKE_CURRENT_LIST_DIR}/..\""
  " -include android/bionic.h")
include("${CMAKE_CURRENT_LIST_DIR}/../../../cmake/toolchains/common.cmake")
