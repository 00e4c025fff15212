# The Python package. Under pip, this installs its compiled parts. Otherwise it
# assembles the whole of it in python/ of the build tree, for the tests, or says
# what is missing.

if(SKBUILD)
  set(need REQUIRED)
else()
  set(need QUIET)
  # The tests import the extension, so it is for the Python that runs them.
  find_program(pytest "${SPARSE_MATMUL_PYTEST}" NO_CACHE)
  cmake_path(REPLACE_FILENAME pytest python3 OUTPUT_VARIABLE beside_pytest)
  if(NOT Python_EXECUTABLE AND EXISTS "${beside_pytest}")
    set(Python_EXECUTABLE "${beside_pytest}")
  endif()
  # Where install_nanobind.sh puts it.
  set(cache "$ENV{XDG_CACHE_HOME}")
  if(NOT cache)
    set(cache "$ENV{HOME}/.cache")
  endif()
  set(nanobind_paths "${cache}/sparse_matmul/nanobind")
endif()

find_package(Python 3.11 ${need}
  COMPONENTS Interpreter Development.Module NumPy ${SKBUILD_SABI_COMPONENT})
if(Python_FOUND)
  find_package(nanobind 3.1 CONFIG ${need}
    PATHS ${nanobind_paths} "${Python_SITELIB}")
endif()
if(NOT nanobind_FOUND)
  message(STATUS "Skipping the Python package: it needs Python 3.11 or later "
    "with its headers, NumPy and nanobind. Run tools/install_packages.sh "
    "and tools/python/install_nanobind.sh")
  return()
endif()

# A compiler with a system of its own, as conda's has, cannot read Debian's Python.
include(CheckIncludeFileCXX)
set(CMAKE_REQUIRED_INCLUDES ${Python_INCLUDE_DIRS})
string(MAKE_C_IDENTIFIER "READS_${Python_INCLUDE_DIRS}" reads_python)
check_include_file_cxx(Python.h ${reads_python})
if(NOT ${reads_python} AND NOT SKBUILD)
  message(STATUS "Skipping the Python package: the compiler cannot read the headers "
    "of ${Python_EXECUTABLE}. Set SPARSE_MATMUL_PYTEST to another Python's pytest")
  return()
endif()

set(package "${PROJECT_BINARY_DIR}/python/sparse_matmul")

# The stable ABI applies only where pip is given -C wheel.py-api=cp312. The domain
# keeps nanobind's state from other extensions, which may have another C++ runtime.
nanobind_add_module(sparse_matmul_python NOMINSIZE NB_SUPPRESS_WARNINGS
  STABLE_ABI NB_DOMAIN sparse_matmul
  bind_audio.cc
  bind_convert.cc
  bind_graph.cc
  bind_matmul.cc
  bind_model.cc
  bind_nm.cc
  module.cc
  numpy_array.cc
  numpy_tensor.cc)
sparse_matmul_set_options(sparse_matmul_python)
set_target_properties(sparse_matmul_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}")
target_link_libraries(sparse_matmul_python PRIVATE
  sparse_matmul_dense_static sparse_matmul_tools absl::cleanup Python::NumPy)
# Other extensions must not bind to our copies of templates, nor we to theirs.
set(exports "${CMAKE_CURRENT_BINARY_DIR}/exports.map")
file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: PyInit__core; local: *; };\n")
target_link_options(sparse_matmul_python PRIVATE "LINKER:--version-script=${exports}")
set_source_files_properties(module.cc PROPERTIES
  COMPILE_DEFINITIONS SPARSE_MATMUL_VERSION="${PROJECT_VERSION}")
# The package carries the command, which __main__.py hands over to.
add_dependencies(sparse_matmul_python sparse_matmul_cli)

if(SKBUILD)
  install(TARGETS sparse_matmul_python sparse_matmul_cli
    DESTINATION sparse_matmul)
  # build_wheel.sh names a folder with those of the libraries that it bundles.
  if(SPARSE_MATMUL_WHEEL_LICENCES)
    install(DIRECTORY "${SPARSE_MATMUL_WHEEL_LICENCES}/"
      DESTINATION "${SKBUILD_METADATA_DIR}/licenses/bundled")
  endif()
  return()
endif()

# Links, so that an edit needs no build.
set(source "${CMAKE_CURRENT_SOURCE_DIR}/sparse_matmul")
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${source}"
  "${source}/*.py" "${source}/*.pyi" "${source}/py.typed")
foreach(file IN LISTS files)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY "${package}/${folder}")
  file(CREATE_LINK "${source}/${file}" "${package}/${file}" SYMBOLIC)
endforeach()
file(CREATE_LINK "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/sparse-matmul"
  "${package}/sparse-matmul" SYMBOLIC)
