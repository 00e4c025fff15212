# Where the runtime's few dependencies come from, in this order:
#
#   1. targets that a parent project has defined
#   2. the source folder that FETCHCONTENT_SOURCE_DIR_<NAME> names
#   3. the system, unless CMAKE_DISABLE_FIND_PACKAGE_<name> is on
#   4. a download of the release that is pinned here

include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# Sets `<name>_sources` to a folder, or to nothing if `target` now exists. It is a
# macro so that a package's variables reach the caller.
macro(sparse_matmul_find name target archive hash)
  string(TOUPPER "FETCHCONTENT_SOURCE_DIR_${name}" folder_option)
  if(NOT TARGET ${target} AND NOT ${folder_option})
    find_package(${name} QUIET)
  endif()
  set(${name}_sources "")
  if(NOT TARGET ${target})
    message(STATUS "Taking ${name} from its sources")
    FetchContent_Declare(${name} URL "https://github.com/${archive}"
      URL_HASH SHA256=${hash} SOURCE_SUBDIR added_by_the_caller)
    FetchContent_MakeAvailable(${name})
    FetchContent_GetProperties(${name} SOURCE_DIR ${name}_sources)
  endif()
endmacro()

# Makes `name` a library of a dependency's headers, which only the build needs.
function(sparse_matmul_headers name target sources)
  if(sources)
    set(folders "${sources}/include")
  else()
    get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  endif()
  add_library(${name} INTERFACE)
  if(folders)
    target_include_directories(${name} SYSTEM INTERFACE ${folders})
  endif()
endfunction()

# Builds a dependency as static libraries that can go into a shared one.
function(sparse_matmul_add_sources name)
  set(BUILD_SHARED_LIBS OFF)
  set(BUILD_TESTING OFF)
  set(CMAKE_POSITION_INDEPENDENT_CODE ${sparse_matmul_pic})
  set(CMAKE_CXX_VISIBILITY_PRESET hidden)
  set(CMAKE_POLICY_DEFAULT_CMP0063 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  # Abseil's types differ before C++17.
  if(NOT CMAKE_CXX_STANDARD MATCHES "^2")
    set(CMAKE_CXX_STANDARD 17)
  endif()
  if(NOT MSVC)
    string(APPEND CMAKE_CXX_FLAGS " -w -ffunction-sections -fdata-sections")
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    string(APPEND CMAKE_CXX_FLAGS " -fno-gnu-unique")
  endif()
  add_subdirectory("${${name}_sources}" "${PROJECT_BINARY_DIR}/${name}" ${ARGN})
endfunction()

sparse_matmul_find(absl absl::statusor
  abseil/abseil-cpp/archive/refs/tags/20240722.0.tar.gz
  f50e5ac311a81382da7fa75b97310e4b9006474f9560ac46f54a9967f07d4ae3)
if(absl_sources)
  set(ABSL_PROPAGATE_CXX_STD ON)
  set(ABSL_USE_SYSTEM_INCLUDES ON)
  if(CMAKE_MSVC_RUNTIME_LIBRARY AND NOT CMAKE_MSVC_RUNTIME_LIBRARY MATCHES DLL)
    set(ABSL_MSVC_STATIC_RUNTIME ON)
  endif()
  if(ABSL_ENABLE_INSTALL)
    sparse_matmul_add_sources(absl)
  else()
    sparse_matmul_add_sources(absl EXCLUDE_FROM_ALL)
  endif()
endif()

# The C++ API has Abseil's types, so it can be installed only beside Abseil.
get_target_property(absl_is_installed absl::statusor IMPORTED)
if(SPARSE_MATMUL_INSTALL AND (absl_is_installed OR ABSL_ENABLE_INSTALL))
  set(sparse_matmul_installs_cxx ON)
else()
  set(sparse_matmul_installs_cxx OFF)
endif()

# Its CMake package is not used, since some fail unless flatc is installed.
if(NOT TARGET flatbuffers::flatbuffers AND NOT FETCHCONTENT_SOURCE_DIR_FLATBUFFERS
    AND NOT CMAKE_DISABLE_FIND_PACKAGE_FlatBuffers)
  find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/verifier.h)
  if(FLATBUFFERS_INCLUDE_DIR)
    add_library(flatbuffers::flatbuffers INTERFACE IMPORTED)
    target_include_directories(flatbuffers::flatbuffers
      INTERFACE "${FLATBUFFERS_INCLUDE_DIR}")
  endif()
endif()
sparse_matmul_find(FlatBuffers flatbuffers::flatbuffers
  google/flatbuffers/archive/refs/tags/v23.5.26.tar.gz
  1cce06b17cddd896b6d73cc047e36a254fb8df4d7ea18a46acf16c4c0cd3f3f3)
sparse_matmul_headers(sparse_matmul_flatbuffers flatbuffers::flatbuffers
  "${FlatBuffers_sources}")

# sparse_matmul_schema(NAME FOLDER) makes a library of the header in FOLDER, which
# tools/generate_schemas.sh wrote.
function(sparse_matmul_schema name folder)
  add_library(${name} INTERFACE)
  target_include_directories(${name} SYSTEM
    INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/${folder}")
  target_link_libraries(${name} INTERFACE sparse_matmul_flatbuffers)
endfunction()

if(SPARSE_MATMUL_BUILD_IMPORT OR SPARSE_MATMUL_BUILD_TOOLS)
  sparse_matmul_find(nlohmann_json nlohmann_json::nlohmann_json
    nlohmann/json/archive/refs/tags/v3.11.3.tar.gz
    0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406)
  sparse_matmul_headers(sparse_matmul_json nlohmann_json::nlohmann_json
    "${nlohmann_json_sources}")
endif()

# Only Lyra's gzipped layer files take it.
find_package(ZLIB QUIET)
