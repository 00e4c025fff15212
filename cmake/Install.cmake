# Installs the libraries, their headers, and the files that find_package and
# pkg-config read. None names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)

# A project with no C++ links with the C compiler, which leaves out the C++
# runtime that a static library needs.
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_runtime INCLUDE REGEX "c\\+\\+|^m$")
foreach(library IN LISTS sparse_matmul_libraries)
  foreach(runtime IN LISTS cxx_runtime)
    target_link_libraries(${library} PRIVATE
      "$<INSTALL_INTERFACE:$<$<LINK_LANGUAGE:C>:${runtime}>>")
  endforeach()
endforeach()

install(TARGETS ${sparse_matmul_libraries} EXPORT sparse_matmul_targets)

# All that `cmake --install` needs, without the tests and benchmarks.
if(PROJECT_IS_TOP_LEVEL)
  add_custom_target(installed_parts)
  foreach(part ${sparse_matmul_libraries} sparse_matmul_dense
      sparse_matmul_dense_static sparse_matmul_import sparse_matmul_import_amps
      sparse_matmul_cli sparse-matmul-vocoder)
    if(TARGET ${part})
      add_dependencies(installed_parts ${part})
    endif()
  endforeach()
endif()

install(DIRECTORY sparse_matmul TYPE INCLUDE FILES_MATCHING PATTERN "*.h")
install(FILES LICENSE TYPE DOC)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/sparse_matmul")
install(EXPORT sparse_matmul_targets NAMESPACE sparse_matmul::
  FILE sparse_matmulTargets.cmake DESTINATION "${package_dir}")
if(TARGET sparse_matmul_dense)
  install(EXPORT sparse_matmul_dense_targets NAMESPACE sparse_matmul::
    FILE sparse_matmulDenseTargets.cmake DESTINATION "${package_dir}")
endif()
write_basic_package_version_file(
  "${PROJECT_BINARY_DIR}/sparse_matmulConfigVersion.cmake"
  COMPATIBILITY AnyNewerVersion)
install(FILES cmake/sparse_matmulConfig.cmake
  "${PROJECT_BINARY_DIR}/sparse_matmulConfigVersion.cmake"
  DESTINATION "${package_dir}")

if(SPARSE_MATMUL_CUDA)
  install(FILES cmake/sparse_matmulCuda.cmake DESTINATION "${package_dir}")
  set(pc_cuda " -L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -ldl -lrt")
endif()

file(RELATIVE_PATH pc_to_include
  "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(TRANSFORM cxx_runtime PREPEND -l OUTPUT_VARIABLE pc_cxx_runtime)
list(JOIN pc_cxx_runtime " " pc_cxx_runtime)
# From 0.7, glog installs no file for pkg-config.
if(glog_VERSION VERSION_LESS 0.7)
  set(pc_glog_module " libglog")
else()
  get_target_property(glog_library glog::glog LOCATION)
  cmake_path(GET glog_library PARENT_PATH glog_folder)
  set(pc_glog_libs " -L\"${glog_folder}\" -lglog")
endif()
# With no shared library, a link needs everything even without --static.
if(BUILD_SHARED_LIBS)
  set(pc_private_requires "\nRequires.private:")
  set(pc_private_libs "\nLibs.private:")
endif()
configure_file(cmake/sparse_matmul.pc.in sparse_matmul.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/sparse_matmul.pc"
  DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
