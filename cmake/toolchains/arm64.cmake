# Cross-compiles for 64-bit ARM Linux with Debian's g++-aarch64-linux-gnu, and
# runs tests under QEMU. tools/arm/make_sysroot.sh fills CMAKE_SYSROOT.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")

set(CMAKE_CROSSCOMPILING_EMULATOR
  "${CMAKE_CURRENT_LIST_DIR}/../../tools/arm/emulate.sh" qemu-aarch64 "${CMAKE_SYSROOT}")
