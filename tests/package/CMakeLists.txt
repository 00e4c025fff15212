# Tests of the library as other projects get it: installed, as a subdirectory,
# and as a binary on an older CPU.

set(prefix "${CMAKE_CURRENT_BINARY_DIR}/prefix")

set(consumer_flags "${CMAKE_CXX_FLAGS}")
if(SPARSE_MATMUL_SANITIZERS)
  string(APPEND consumer_flags
    " -fsanitize=${SPARSE_MATMUL_SANITIZERS} -fno-sanitize-recover=all")
endif()

function(skipped_test name reason)
  add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endfunction()

# Configures the project in `folder` with any further arguments, builds it, and
# runs the program that is named after the folder.
function(consumer_test name folder)
  add_test(NAME ${name} COMMAND "${CMAKE_CTEST_COMMAND}"
    --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/${folder}"
      "${CMAKE_CURRENT_BINARY_DIR}/${name}"
    --build-generator "${CMAKE_GENERATOR}"
    --build-options
      "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
      "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
      "-DCMAKE_CXX_FLAGS=${consumer_flags}"
      ${ARGN}
    --test-command ${folder})
endfunction()

function(installed_test name folder)
  if(NOT SPARSE_MATMUL_INSTALL)
    skipped_test(${name} "SPARSE_MATMUL_INSTALL is off")
    return()
  endif()
  consumer_test(${name} ${folder} "-Dsparse_matmul_ROOT=${prefix}" ${ARGN})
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
      COMMAND "${QEMU_X86_64}" -cpu ${cpu} $<TARGET_FILE:package_app>)
    set_tests_properties(${name} PROPERTIES
      ENVIRONMENT "SPARSE_MATMUL_ISA=${isa}"
      PASS_REGULAR_EXPRESSION "${expected_output}")
  endif()
endfunction()

add_test(NAME Package.IncludesPointOneWay COMMAND "${CMAKE_COMMAND}"
  "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}"
  -P "${CMAKE_CURRENT_SOURCE_DIR}/check_includes.cmake")

if(SPARSE_MATMUL_INSTALL)
  add_test(NAME Package.Installs COMMAND "${CMAKE_COMMAND}"
    "-DBUILD_DIR=${PROJECT_BINARY_DIR}" "-DPREFIX=${prefix}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/install.cmake")
  set_tests_properties(Package.Installs PROPERTIES FIXTURES_SETUP installed)
endif()

installed_test(Package.AppWithOtherFlagsFindsIt app)

set(lyra_test
  "${SPARSE_MATMUL_SHARED_DIR}/reference/lyra_sparse_linear_layer_test.cc")
if(EXISTS "${lyra_test}")
  installed_test(Package.LyrasOwnTestPasses reference
    "-DTEST_SOURCE=${lyra_test}")
else()
  skipped_test(Package.LyrasOwnTestPasses "there is no ${lyra_test}")
endif()

if(SPARSE_MATMUL_SANITIZERS)
  skipped_test(Package.AppAddsItAsASubdirectory
    "it rebuilds the library, which a build without sanitizers covers")
else()
  consumer_test(Package.AppAddsItAsASubdirectory app
    "-DLIBRARY_SOURCE_DIR=${PROJECT_SOURCE_DIR}")
endif()
set_tests_properties(Package.AppAddsItAsASubdirectory PROPERTIES LABELS slow)

find_program(QEMU_X86_64 qemu-x86_64)
add_executable(package_app app/main.cc)
sparse_matmul_set_options(package_app)
target_link_libraries(package_app PRIVATE sparse_matmul)

emulated_test(Package.RunsWithoutAvx qemu64 "" "Right results on scalar")
emulated_test(Package.RunsWithAvxButNotAvx2 SandyBridge ""
  "Right results on scalar")
emulated_test(Package.RefusesAvx2WithoutAvx qemu64 avx2
  "names 'avx2'.*the usable ISAs are scalar")

add_subdirectory(examples)
