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

add_library(sparse_matmul)
add_library(sparse_matmul::sparse_matmul ALIAS sparse_matmul)
sparse_matmul_set_options(sparse_matmul)
set_target_properties(sparse_matmul PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
# So that a link with --gc-sections drops what is not used.
target_compile_options(sparse_matmul PRIVATE -ffunction-sections -fdata-sections)
set(sparse_matmul_libraries sparse_matmul)

if(BUILD_SHARED_LIBS)
  set(version_script "${CMAKE_CURRENT_LIST_DIR}/exports.map")
  set_target_properties(sparse_matmul PROPERTIES
    # Releases keep source compatibility, but the templates fix no binary
    # interface.
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    # The objects are those of a static build, which a compiler cache can reuse.
    DEFINE_SYMBOL ""
    LINK_DEPENDS "${version_script}")
  target_link_options(sparse_matmul PRIVATE
    "LINKER:--version-script=${version_script}"
    LINKER:--gc-sections LINKER:--as-needed LINKER:-Bsymbolic-functions)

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
      Threads::Threads
    PRIVATE absl::strings absl::str_format glog::glog ZLIB::ZLIB)
endforeach()
