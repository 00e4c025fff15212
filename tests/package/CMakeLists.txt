# Tests of the library as other projects get it: installed, packaged, and as a
# binary on an older CPU. .ci/full runs from_source_test.py and pip_test.py.

set(prefix "${CMAKE_CURRENT_BINARY_DIR}/prefix")
set(model "${PROJECT_SOURCE_DIR}/tests/layers/model/testdata/format_1.smm")

set(consumer_flags "${CMAKE_CXX_FLAGS}")
if(SPARSE_MATMUL_SANITIZERS)
  string(APPEND consumer_flags
    " -fsanitize=${SPARSE_MATMUL_SANITIZERS} -fno-sanitize-recover=all")
endif()

function(skipped_test name reason)
  add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endfunction()

# installed_test(NAME FOLDER [OPTIONS option...] [ARGUMENTS argument...]) builds
# the project in FOLDER against the installed package, and runs the program that
# is named after the folder.
function(installed_test name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "OPTIONS;ARGUMENTS")
  if(NOT SPARSE_MATMUL_INSTALL)
    skipped_test(${name} "SPARSE_MATMUL_INSTALL is off")
    return()
  elseif(CMAKE_CROSSCOMPILING)
    skipped_test(${name} "it builds its app for this machine")
    return()
  endif()
  add_test(NAME ${name} COMMAND "${CMAKE_CTEST_COMMAND}"
    --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/${folder}"
      "${CMAKE_CURRENT_BINARY_DIR}/${name}"
    --build-generator "${CMAKE_GENERATOR}"
    --build-options
      "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
      "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
      "-DCMAKE_CXX_FLAGS=${consumer_flags}"
      "-Dsparse_matmul_ROOT=${prefix}"
      ${arg_OPTIONS}
    --test-command ${folder} ${arg_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED installed)
endfunction()

# Runs the app on an emulated `cpu`, with SPARSE_MATMUL_ISA set to `isa`.
function(emulated_test name cpu isa expected_output)
  if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    skipped_test(${name} "this is not an x86-64 build")
  elseif(NOT QEMU_X86_64)
    skipped_test(${name} "qemu-x86_64 is not installed")
  elseif(SPARSE_MATMUL_SANITIZERS)
    skipped_test(${name} "the sanitizers do not run under QEMU")
  elseif(CMAKE_CXX_FLAGS MATCHES "-march|-mavx")
    skipped_test(${name} "CMAKE_CXX_FLAGS asks for a newer CPU")
  else()
    add_test(NAME ${name}
      COMMAND "${QEMU_X86_64}" -cpu ${cpu} $<TARGET_FILE:package_app> "${model}")
    set_tests_properties(${name} PROPERTIES
      ENVIRONMENT "SPARSE_MATMUL_ISA=${isa}"
      PASS_REGULAR_EXPRESSION "${expected_output}")
  endif()
endfunction()

add_test(NAME Package.IncludesPointOneWay COMMAND "${CMAKE_COMMAND}"
  "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}"
  -P "${CMAKE_CURRENT_SOURCE_DIR}/check_includes.cmake")

if(BUILD_SHARED_LIBS AND NOT SPARSE_MATMUL_SANITIZERS AND NOT SPARSE_MATMUL_CUDA)
  sparse_matmul_pytest(Package.SharedLibrary shared_library_test.py
    "SHARED_LIBRARY=$<TARGET_FILE:sparse_matmul>"
    "STATIC_LIBRARY=$<TARGET_FILE:sparse_matmul_static>"
    "READELF=${CMAKE_READELF}")
else()
  skipped_test(Package.SharedLibrary "the runtime preset builds that library")
endif()

if(SPARSE_MATMUL_INSTALL)
  add_test(NAME Package.Installs COMMAND "${CMAKE_COMMAND}"
    "-DBUILD_DIR=${PROJECT_BINARY_DIR}" "-DPREFIX=${prefix}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/install.cmake")
  set_tests_properties(Package.Installs PROPERTIES FIXTURES_SETUP installed)
endif()

installed_test(Package.AppWithOtherFlagsFindsIt app ARGUMENTS "${model}"
  OPTIONS -DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON -DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON)

if(TARGET sparse_matmul_dense)
  installed_test(Package.AppFindsTheDenseLibrary dense_app
    OPTIONS -DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON)
else()
  skipped_test(Package.AppFindsTheDenseLibrary "that library is not built")
endif()

if(TARGET sparse_matmul_import)
  installed_test(Package.AppFindsTheImportLibrary import_app
    OPTIONS -DCMAKE_DISABLE_FIND_PACKAGE_nlohmann_json=ON)
else()
  skipped_test(Package.AppFindsTheImportLibrary "that library is not built")
endif()

set(lyra_test
  "${SPARSE_MATMUL_SHARED_DIR}/reference/lyra_sparse_linear_layer_test.cc")
if(EXISTS "${lyra_test}")
  installed_test(Package.LyrasOwnTestPasses reference
    OPTIONS "-DTEST_SOURCE=${lyra_test}")
else()
  skipped_test(Package.LyrasOwnTestPasses "there is no ${lyra_test}")
endif()

if(NOT SPARSE_MATMUL_INSTALL)
  skipped_test(Package.ServesCApps "SPARSE_MATMUL_INSTALL is off")
elseif(CMAKE_CROSSCOMPILING)
  skipped_test(Package.ServesCApps "it builds its apps for this machine")
elseif(SPARSE_MATMUL_SANITIZERS)
  skipped_test(Package.ServesCApps
    "the C compiler need not link the C++ compiler's sanitizers")
else()
  sparse_matmul_pytest(Package.ServesCApps installed_test.py
    "BUILD_DIR=${PROJECT_BINARY_DIR}" "INSTALLED_IN=${prefix}"
    "LIBDIR=${CMAKE_INSTALL_LIBDIR}" "SHARED=$<BOOL:${BUILD_SHARED_LIBS}>"
    "ABSL_DIR=${absl_DIR}")
  sparse_matmul_pytest(Package.CLibraries c_library_test.py
    "INSTALLED_IN=${prefix}" "LIBDIR=${CMAKE_INSTALL_LIBDIR}"
    "LINKS_ABSEIL=$<BOOL:${sparse_matmul_c_links_abseil}>")
  set_tests_properties(Package.ServesCApps Package.CLibraries PROPERTIES
    FIXTURES_REQUIRED installed)
endif()

find_program(QEMU_X86_64 qemu-x86_64)
add_executable(package_app app/main.cc)
sparse_matmul_set_options(package_app)
target_link_libraries(package_app PRIVATE sparse_matmul)

emulated_test(Package.RunsWithoutAvx ${SPARSE_MATMUL_OLDEST_CPU} ""
  "Right results on scalar")
emulated_test(Package.RunsWithAvxButNotAvx2 SandyBridge ""
  "Right results on scalar")
emulated_test(Package.RefusesAvx2WithoutAvx ${SPARSE_MATMUL_OLDEST_CPU} avx2
  "names 'avx2'.*the usable ISAs are scalar")

add_subdirectory(examples)
