# Builds alone against the installed package, or as part of the library's build.

cmake_minimum_required(VERSION 3.22)
project(vocoder LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(sparse_matmul 0.1 REQUIRED)
  set(library sparse_matmul::sparse_matmul)
  set(required REQUIRED)
else()
  # Tests and benchmarks link this one, and must not hold a second copy.
  set(library sparse_matmul::static)
  set(required "")
endif()

function(vocoder_set_options target)
  if(PROJECT_IS_TOP_LEVEL)
    # Fused arithmetic would make the audio depend on the compiler's flags.
    target_compile_options(${target} PRIVATE -ffp-contract=off)
  else()
    sparse_matmul_set_options(${target})
  endif()
endfunction()

# The two models, which need no audio library.
add_library(vocoder_models STATIC conditioning.cc sampler.cc weights.cc)
vocoder_set_options(vocoder_models)
target_link_libraries(vocoder_models PUBLIC ${library} PRIVATE absl::strings)

find_package(CLI11 REQUIRED)
find_package(PkgConfig ${required})
if(PkgConfig_FOUND)
  pkg_check_modules(vocoder_audio ${required} IMPORTED_TARGET
    kissfft-float sndfile)
endif()
if(NOT vocoder_audio_FOUND)
  message(WARNING
    "sparse-matmul-vocoder is left out: it needs KISS FFT and libsndfile")
  return()
endif()

add_library(vocoder STATIC
  ../common/wav.cc band_merger.cc log_mel.cc resynthesise.cc vocoder.cc)
vocoder_set_options(vocoder)
target_link_libraries(vocoder
  PUBLIC vocoder_models
  PRIVATE absl::strings absl::str_format PkgConfig::vocoder_audio)

add_executable(sparse-matmul-vocoder main.cc)
vocoder_set_options(sparse-matmul-vocoder)
target_link_libraries(sparse-matmul-vocoder PRIVATE vocoder CLI11::CLI11)

if(PROJECT_IS_TOP_LEVEL OR SPARSE_MATMUL_INSTALL)
  include(GNUInstallDirs)
  # The program finds a shared library under any prefix.
  file(RELATIVE_PATH bin_to_lib
    "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_target_properties(sparse-matmul-vocoder PROPERTIES
    INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS sparse-matmul-vocoder)
endif()
