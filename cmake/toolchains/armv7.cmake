# 32-bit ARM Linux, with Clang and Debian's libraries for armhf. Tests run under
# QEMU.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv7l)
set(CMAKE_C_COMPILER clang)
set(CMAKE_CXX_COMPILER clang++)
foreach(language C CXX)
  set(CMAKE_${language}_COMPILER_TARGET arm-linux-gnueabihf)
  # Only the kernels take NEON, and only if the CPU has it.
  set(CMAKE_${language}_FLAGS_INIT "-march=armv7-a -mfpu=vfpv3-d16")
endforeach()
set(CMAKE_LINKER arm-linux-gnueabihf-ld CACHE FILEPATH "")
set(CMAKE_OBJCOPY arm-linux-gnueabihf-objcopy CACHE FILEPATH "")
set(CMAKE_CROSSCOMPILING_EMULATOR
  "${CMAKE_CURRENT_LIST_DIR}/../../tools/arm/emulate.sh" qemu-arm
  /usr/arm-linux-gnueabihf)
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")
