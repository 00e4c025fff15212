# Builds each example against the installed package, then drives it.

if(NOT SPARSE_MATMUL_INSTALL OR NOT SPARSE_MATMUL_BUILD_TOOLS)
  skipped_test(Examples
    "SPARSE_MATMUL_INSTALL or SPARSE_MATMUL_BUILD_TOOLS is off")
  return()
endif()

set(flags "${consumer_flags} -Wall -Wextra -Wpedantic -Wshadow")
if(SPARSE_MATMUL_WERROR)
  string(APPEND flags " -Werror")
endif()

# Builds `program` from examples/`folder`, and runs the pytest file `script`,
# which finds the program in $EXAMPLE.
function(example_test folder program script)
  set(build "${CMAKE_CURRENT_BINARY_DIR}/${folder}")
  add_test(NAME Examples.${program}.Builds COMMAND "${CMAKE_CTEST_COMMAND}"
    --build-and-test "${PROJECT_SOURCE_DIR}/examples/${folder}" "${build}"
    --build-generator "${CMAKE_GENERATOR}"
    --build-options --no-warn-unused-cli
      "-Dsparse_matmul_ROOT=${prefix}"
      "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
      "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
      "-DCMAKE_CXX_FLAGS=${flags}"
      "-DCMAKE_C_FLAGS=${flags} -std=c99")
  set_tests_properties(Examples.${program}.Builds PROPERTIES
    FIXTURES_REQUIRED installed FIXTURES_SETUP ${program})

  sparse_matmul_pytest(Examples.${program}.Runs ${script}
    "EXAMPLE=${build}/${program}")
  set_tests_properties(Examples.${program}.Runs PROPERTIES
    FIXTURES_REQUIRED ${program})
endfunction()

if(SPARSE_MATMUL_SANITIZERS)
  skipped_test(Examples.step_c
    "the C compiler need not link the C++ compiler's sanitizers")
else()
  example_test(c step_c step_test.py)
endif()
example_test(cpp step_cpp step_test.py)
example_test(sliced_layer sliced_layer sliced_layer_test.py)

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(audio QUIET sndfile)
endif()
if(audio_FOUND)
  example_test(denoise denoise denoise_test.py)
else()
  skipped_test(Examples.denoise "pkg-config finds no libsndfile")
endif()

if(PkgConfig_FOUND)
  pkg_check_modules(lv2 QUIET lv2)
endif()
if(lv2_FOUND AND NOT SPARSE_MATMUL_SANITIZERS)
  example_test(lv2 amp.lv2/amp.so lv2_test.py)
else()
  skipped_test(Examples.lv2 "it needs LV2's headers, and a build that a host can load")
endif()

# The installed vocoder takes every test, and one that is built alone takes one.
if(TARGET sparse-matmul-vocoder)
  sparse_matmul_pytest(Examples.InstalledVocoder.Runs vocoder_test.py
    "EXAMPLE=${prefix}/${CMAKE_INSTALL_BINDIR}/sparse-matmul-vocoder")
  set_tests_properties(Examples.InstalledVocoder.Runs PROPERTIES
    FIXTURES_REQUIRED installed)
  example_test(vocoder sparse-matmul-vocoder
    vocoder_test.py::test_follows_the_definition_sample_for_sample)
else()
  skipped_test(Examples.vocoder "pkg-config finds no KISS FFT or libsndfile")
endif()
