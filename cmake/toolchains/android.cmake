# Android, from API 24, for ANDROID_ABI. An app's own Gradle build needs no such
# file: it adds this project as a subdirectory.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ANDROID_ABI)
if(NOT ANDROID_ABI)
  set(ANDROID_ABI arm64-v8a)
endif()
if(NOT ANDROID_PLATFORM)
  set(ANDROID_PLATFORM android-24)
endif()

if(NOT DEFINED ENV{ANDROID_NDK_HOME})
  message(FATAL_ERROR "Set ANDROID_NDK_HOME to the folder of an NDK")
endif()
include("$ENV{ANDROID_NDK_HOME}/build/cmake/android.toolchain.cmake")
