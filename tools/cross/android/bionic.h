// Makes musl's headers more like those of Android's API 24, for stand_in.cmake.

#ifndef TOOLS_CROSS_ANDROID_BIONIC_H_
#define TOOLS_CROSS_ANDROID_BIONIC_H_

// How the C++ library was configured.
#define _LIBCPP_ABI_NAMESPACE __stand_in
#define _LIBCPP_ABI_VERSION 1
#define _LIBCPP_ASSERTION_SEMANTIC_DEFAULT _LIBCPP_ASSERTION_SEMANTIC_IGNORE
#define _LIBCPP_HARDENING_MODE _LIBCPP_HARDENING_MODE_NONE
#define _LIBCPP_HAS_FILESYSTEM 1
#define _LIBCPP_HAS_LOCALIZATION 1
#define _LIBCPP_HAS_MONOTONIC_CLOCK 1
#define _LIBCPP_HAS_MUSL_LIBC 1
#define _LIBCPP_HAS_RANDOM_DEVICE 1
#define _LIBCPP_HAS_THREADS 1
#define _LIBCPP_HAS_UNICODE 1
#define _LIBCPP_HAS_WIDE_CHARACTERS 1
#define _LIBCPP_PSTL_BACKEND_SERIAL 1

// Iterators are then not pointers, as in newer and stricter libraries.
#define _LIBCPP_ABI_USE_WRAP_ITER_IN_STD_ARRAY
#define _LIBCPP_ABI_USE_WRAP_ITER_IN_STD_STRING_VIEW

#include <pthread.h>

extern "C" int pthread_gettid_np(pthread_t thread);

#pragma GCC poison pthread_cancel pthread_getaffinity_np pthread_setaffinity_np

#endif  // TOOLS_CROSS_ANDROID_BIONIC_H_
