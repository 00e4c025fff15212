# Installs the library, its headers and the package for find_package.

include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/sparse_matmul")

# A project with no C++ links with the C compiler, which leaves out the C++
# runtime that a static library needs.
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_runtime INCLUDE REGEX "c\\+\\+|^m$")
foreach(library IN LISTS cxx_runtime)
  target_link_libraries(sparse_matmul PRIVATE
    "$<INSTALL_INTERFACE:$<$<LINK_LANGUAGE:C>:${library}>>")
endforeach()

install(TARGETS sparse_matmul EXPORT sparse_matmul_targets)
install(DIRECTORY sparse_matmul TYPE INCLUDE FILES_MATCHING PATTERN "*.h")
install(FILES LICENSE TYPE DOC)
install(EXPORT sparse_matmul_targets NAMESPACE sparse_matmul::
  FILE sparse_matmulTargets.cmake DESTINATION "${package_dir}")

write_basic_package_version_file(
  "${PROJECT_BINARY_DIR}/sparse_matmulConfigVersion.cmake"
  COMPATIBILITY AnyNewerVersion)
install(FILES cmake/sparse_matmulConfig.cmake
  "${PROJECT_BINARY_DIR}/sparse_matmulConfigVersion.cmake"
  DESTINATION "${package_dir}")
