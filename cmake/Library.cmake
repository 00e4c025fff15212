# The library's targets, to which the source folders add their files:
#
#   sparse_matmul         static, or shared under BUILD_SHARED_LIBS
#   sparse_matmul_static  always static, from the same objects. The shared
#                         library hides its internals, so tools and tests link
#                         this one

find_package(absl REQUIRED)
find_package(glog REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# The flags of an installed library, and of objects that go into one.
function(sparse_matmul_set_library_options target)
  sparse_matmul_set_options(${target})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  # So that a link with --gc-sections drops what is not used.
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)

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
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${version_script}"
    LINKER:--gc-sections LINKER:--as-needed LINKER:-Bsymbolic-functions)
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
      absl::strings Threads::Threads
    PRIVATE absl::str_format glog::glog ZLIB::ZLIB)
endforeach()
