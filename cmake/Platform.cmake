# What each system takes: its files in numerics/platform, and its own libraries.

if(CMAKE_CXX_COMPILER_ID STREQUAL MSVC)
  message(FATAL_ERROR "The kernels need GCC or Clang. In Visual Studio, install "
    "its Clang tools and configure with -T ClangCL")
endif()

set(sparse_matmul_system_libraries "")
if(CMAKE_SYSTEM_NAME MATCHES "^(Linux|Android)$")
  set(sparse_matmul_platform linux.cc posix.cc)
elseif(APPLE)
  set(sparse_matmul_platform apple.cc posix.cc)
elseif(WIN32)
  set(sparse_matmul_platform windows.cc)
  set(sparse_matmul_system_libraries synchronization)
else()
  set(sparse_matmul_platform bare.cc)
  set(SPARSE_MATMUL_THREADS OFF)
endif()

set(sparse_matmul_pic ON)
if(EMSCRIPTEN)
  set(sparse_matmul_pic "${CMAKE_POSITION_INDEPENDENT_CODE}")  # It costs size and time.
  # By default a lack of memory, or a bad file to import, would abort.
  add_compile_options(-fwasm-exceptions)
  set(sparse_matmul_system_libraries -fwasm-exceptions)
else()
  find_package(Threads)
  list(APPEND sparse_matmul_system_libraries ${CMAKE_THREAD_LIBS_INIT})
endif()

get_property(sparse_matmul_has_shared GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS)
if(CMAKE_EXE_LINKER_FLAGS MATCHES "(^| )-static( |$)" AND NOT WIN32)
  set(sparse_matmul_has_shared OFF)
endif()
# On Windows, only the C libraries are DLLs.
if(WIN32 OR NOT sparse_matmul_has_shared)
  set(BUILD_SHARED_LIBS OFF)
endif()
