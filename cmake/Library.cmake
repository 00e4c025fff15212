# The library's targets, to which the source folders add their files:
#
#   sparse_matmul         static, or shared under BUILD_SHARED_LIBS
#   sparse_matmul_static  always static, from the same objects. The shared
#                         library hides its internals, so tools and tests link
#                         this one

include(CheckCXXCompilerFlag)

# The flags of an installed library, and of objects that go into one.
function(sparse_matmul_set_library_options target)
  sparse_matmul_set_options(${target})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE "${sparse_matmul_pic}"
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  # So that a link with --gc-sections drops what is not used.
  sparse_matmul_compile_options(${target} -ffunction-sections -fdata-sections)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # Unique symbols keep a plug-in from being unloaded.
    target_compile_options(${target} PRIVATE -fno-gnu-unique)
    # On x86 it would clear a kernel's operands with `rep stos`, which is slow to start.
    check_cxx_compiler_flag(-mstringop-strategy=libcall SPARSE_MATMUL_HAS_STRINGOP)
    if(SPARSE_MATMUL_HAS_STRINGOP)
      target_compile_options(${target} PRIVATE -mstringop-strategy=libcall)
    endif()
  endif()

  get_target_property(type ${target} TYPE)
  if(NOT type STREQUAL SHARED_LIBRARY)
    return()
  endif()
  set(version_script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map")
  set_target_properties(${target} PROPERTIES
    # Releases keep source compatibility, but the templates fix no binary
    # interface.
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    # The objects are those of a static build, which a compiler cache can reuse.
    DEFINE_SYMBOL ""
    LINK_DEPENDS "${version_script}")
  if(APPLE)
    target_link_options(${target} PRIVATE LINKER:-dead_strip)
  else()
    target_link_options(${target} PRIVATE
      "LINKER:--version-script=${version_script}"
      LINKER:--gc-sections LINKER:--as-needed LINKER:-Bsymbolic-functions)
  endif()
endfunction()

# By its path, since the target would add CUDA's headers to the flags of every
# file, and a compiler cache would then miss.
function(sparse_matmul_link_cuda target)
  if(SPARSE_MATMUL_CUDA)
    target_link_libraries(${target} PRIVATE
      "$<BUILD_INTERFACE:${CUDA_cudart_static_LIBRARY}>"
      $<INSTALL_INTERFACE:CUDA::cudart_static> ${CMAKE_DL_LIBS} rt)
  endif()
endfunction()

add_library(sparse_matmul)
add_library(sparse_matmul::sparse_matmul ALIAS sparse_matmul)
sparse_matmul_set_library_options(sparse_matmul)
set(sparse_matmul_libraries sparse_matmul)

if(BUILD_SHARED_LIBS)
  add_library(sparse_matmul_static STATIC $<TARGET_OBJECTS:sparse_matmul>)
  set_target_properties(sparse_matmul_static PROPERTIES
    OUTPUT_NAME sparse_matmul EXPORT_NAME static LINKER_LANGUAGE CXX)
  add_library(sparse_matmul::static ALIAS sparse_matmul_static)
  list(APPEND sparse_matmul_libraries sparse_matmul_static)
else()
  add_library(sparse_matmul_static ALIAS sparse_matmul)
  add_library(sparse_matmul::static ALIAS sparse_matmul)
endif()

foreach(library IN LISTS sparse_matmul_libraries)
  target_compile_features(${library} PUBLIC cxx_std_17)
  target_include_directories(${library} PUBLIC
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_link_libraries(${library}
    PUBLIC absl::base absl::function_ref absl::span absl::status absl::statusor
      absl::strings ${sparse_matmul_system_libraries}
    PRIVATE absl::str_format)
  if(ZLIB_FOUND)
    target_link_libraries(${library} PRIVATE ZLIB::ZLIB)
  endif()
endforeach()

if(NOT SPARSE_MATMUL_THREADS)
  target_compile_definitions(sparse_matmul
    PUBLIC "$<BUILD_INTERFACE:SPARSE_MATMUL_NO_THREADS>")
endif()
