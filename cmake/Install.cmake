# Installs the libraries, their headers, and the files that find_package and
# pkg-config read. None names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/sparse_matmul")
file(RELATIVE_PATH pc_to_include
  "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")

# A project with no C++ links with the C compiler, which leaves out the C++
# runtime that a static library needs.
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_runtime INCLUDE REGEX "^((std)?c\\+\\+(abi|_static|_shared)?|m)$")
list(REMOVE_DUPLICATES cxx_runtime)
if(NOT cxx_runtime AND NOT MSVC)  # Some compilers name theirs by its path.
  set(cxx_runtime c++)
endif()
set(static_c_libraries ${sparse_matmul_c_libraries})
list(FILTER static_c_libraries INCLUDE REGEX _static$)
foreach(library IN LISTS sparse_matmul_libraries static_c_libraries)
  foreach(runtime IN LISTS cxx_runtime)
    target_link_libraries(${library} PRIVATE
      "$<INSTALL_INTERFACE:$<$<LINK_LANGUAGE:C>:${runtime}>>")
  endforeach()
endforeach()

# sparse_matmul_install_pc(NAME IS_SHARED REQUIRES PRIVATE_REQUIRES)
function(sparse_matmul_install_pc pc_name is_shared pc_requires private_requires)
  set(libs ${sparse_matmul_system_libraries} ${cxx_runtime})
  list(TRANSFORM libs REPLACE "^[^-].*" "-l\\0")
  if(SPARSE_MATMUL_CUDA)
    list(APPEND libs "-L${CUDAToolkit_LIBRARY_DIR}" -lcudart_static -ldl -lrt)
  endif()
  list(JOIN libs " " pc_libs)
  # With no shared library, a link needs everything even without --static.
  if(is_shared)
    string(APPEND pc_requires "\nRequires.private:")
    string(PREPEND pc_libs "\nLibs.private: ")
  endif()
  string(APPEND pc_requires " ${private_requires}")
  configure_file(cmake/sparse_matmul.pc.in ${pc_name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${pc_name}.pc"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

set(installed ${sparse_matmul_c_libraries} sparse_matmul_cli sparse-matmul-vocoder
  sparse_matmul_web)

if(sparse_matmul_c_libraries)
  install(TARGETS ${sparse_matmul_c_libraries} EXPORT sparse_matmul_c_targets)
  install(EXPORT sparse_matmul_c_targets NAMESPACE sparse_matmul::
    FILE sparse_matmulCTargets.cmake DESTINATION "${package_dir}")
  set(abseil "")
  if(sparse_matmul_c_links_abseil)
    set(abseil "absl_statusor absl_str_format")
  endif()
  foreach(library IN LISTS static_c_libraries)
    string(REGEX REPLACE "_static$" "" library ${library})
    sparse_matmul_install_pc(${library} ${sparse_matmul_has_shared} "" "${abseil}")
  endforeach()
endif()

if(sparse_matmul_installs_cxx)
  list(APPEND installed ${sparse_matmul_libraries} sparse_matmul_dense
    sparse_matmul_dense_static sparse_matmul_import sparse_matmul_import_amps)
  install(TARGETS ${sparse_matmul_libraries} EXPORT sparse_matmul_targets)
  install(DIRECTORY sparse_matmul TYPE INCLUDE FILES_MATCHING PATTERN "*.h")
  install(EXPORT sparse_matmul_targets NAMESPACE sparse_matmul::
    FILE sparse_matmulTargets.cmake DESTINATION "${package_dir}")
  if(TARGET sparse_matmul_dense)
    install(EXPORT sparse_matmul_dense_targets NAMESPACE sparse_matmul::
      FILE sparse_matmulDenseTargets.cmake DESTINATION "${package_dir}")
  endif()
  set(private_requires absl_str_format)
  if(ZLIB_FOUND)
    string(APPEND private_requires " zlib")
  endif()
  sparse_matmul_install_pc(sparse_matmul "${BUILD_SHARED_LIBS}"
    "absl_function_ref absl_span absl_statusor absl_strings" "${private_requires}")
else()
  install(FILES ${sparse_matmul_c_headers} sparse_matmul/c_import.h
    sparse_matmul/export.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/sparse_matmul")
endif()

# All that `cmake --install` needs, without the tests and benchmarks.
if(PROJECT_IS_TOP_LEVEL)
  add_custom_target(installed_parts)
  foreach(part IN LISTS installed)
    if(TARGET ${part})
      add_dependencies(installed_parts ${part})
    endif()
  endforeach()
endif()

install(FILES LICENSE TYPE DOC)
foreach(dependency absl FlatBuffers nlohmann_json)
  if(${dependency}_sources)
    file(GLOB licence "${${dependency}_sources}/LICENSE" "${${dependency}_sources}/LICENSE.*")
    install(FILES ${licence} DESTINATION "${CMAKE_INSTALL_DOCDIR}/${dependency}")
  endif()
endforeach()

if(SPARSE_MATMUL_CUDA)
  set(sparse_matmul_links_cuda ON)
endif()
if(ZLIB_FOUND)
  set(sparse_matmul_links_zlib ON)
endif()
configure_file(cmake/sparse_matmulConfig.cmake.in sparse_matmulConfig.cmake @ONLY)
write_basic_package_version_file(
  "${PROJECT_BINARY_DIR}/sparse_matmulConfigVersion.cmake"
  COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/sparse_matmulConfig.cmake"
  "${PROJECT_BINARY_DIR}/sparse_matmulConfigVersion.cmake"
  DESTINATION "${package_dir}")
