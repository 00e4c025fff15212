# Checks that includes under SOURCE_DIR point one way:
#
#   tools -> layers/model, numerics/dense -> layers -> threading -> numerics
#     -> numerics/platform
#
# that the public headers include only each other and suit every ISA, that only
# the platform's files include the operating system's headers, and that the
# importer's front end knows no file format.

cmake_minimum_required(VERSION 3.22)

set(own_folders "sparse_matmul|numerics|threading|layers|tools|tests")

set(may_include_base base)
set(may_include_numerics numerics base)
set(may_include_threading threading numerics base)
set(may_include_layers layers numerics threading base)
set(may_include_model model ${may_include_layers})
set(may_include_dense dense ${may_include_layers})
set(may_include_tools tools dense ${may_include_model})

# A public header belongs to the level that implements it. The base is what
# every level needs.
function(level_of path result)
  if(path MATCHES "^(layers/model/|sparse_matmul/(block_adapter|c_api|model|model_builder|sparse_matmul)\\.h)")
    set(level model)
  elseif(path MATCHES "^sparse_matmul/(c_)?import\\.h")
    set(level tools)
  elseif(path MATCHES "^(numerics/dense/|sparse_matmul/matmul\\.h)")
    set(level dense)
  elseif(path MATCHES "^numerics/platform/|^sparse_matmul/(export|glog_sink|log|internal/(aligned_vector|cpu_set|require))\\.h")
    set(level base)
  elseif(path MATCHES "^(sparse_matmul/)?(numerics|threading|layers|tools|tests)/")
    set(level ${CMAKE_MATCH_2})
  elseif(path MATCHES "^sparse_matmul/internal/(debug_value|wait)\\.h")
    set(level threading)
  elseif(path MATCHES "^sparse_matmul/internal/(block_csr|linear_engine|load)\\.h")
    set(level layers)
  else()
    set(level numerics)
  endif()
  set(${result} ${level} PARENT_SCOPE)
endfunction()

# The importer needs neither the other tools nor oneTBB. Of other libraries, its
# front end may use only Abseil and C++'s own, whose headers have no extension.
function(check_importer file header)
  level_of("${header}" to)
  if(to STREQUAL "dense" OR (to STREQUAL "tools" AND NOT header MATCHES "^(tools/import|sparse_matmul)/"))
    message(SEND_ERROR "${file} is part of the importer, but includes ${header}")
  elseif(file MATCHES "^tools/import/front/" AND NOT header MATCHES
         "^(tools/import/front|sparse_matmul|numerics|layers|absl)/|^[a-z_]+$")
    message(SEND_ERROR "${file} must know no file format, but includes ${header}")
  endif()
endfunction()

function(check_includes file)
  level_of("${file}" from)
  file(STRINGS "${SOURCE_DIR}/${file}" lines REGEX "^# *include")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^[^\"<]*[\"<]([^\">]*).*" "\\1" header "${line}")
    if(header MATCHES "\\.\\./")
      message(SEND_ERROR "${file} includes ${header} by a relative path")
    elseif(header MATCHES "^(${own_folders})/")
      level_of("${header}" to)
      if(NOT to IN_LIST may_include_${from})
        message(SEND_ERROR "${file} (${from}) includes ${header} (${to})")
      endif()
    endif()
    if(file MATCHES "^tools/import/")
      check_importer("${file}" "${header}")
    endif()
    if(file MATCHES "^sparse_matmul/" AND line MATCHES "\""
       AND NOT header MATCHES "^(sparse_matmul|absl|gtest)/"
       AND NOT file MATCHES glog_sink)
      message(SEND_ERROR "${file} includes ${header}, which is not installed")
    endif()
  endforeach()
endfunction()

function(check_portable file)
  file(STRINGS "${SOURCE_DIR}/${file}" lines REGEX
    "intrin\\.h|arm_neon|_mm[0-9]*_|__m[0-9]+|__builtin_ia32|__(AVX|SSE|FMA|ARM|x86|aarch64)")
  if(lines)
    message(SEND_ERROR "${file} is public, but depends on an ISA: ${lines}")
  endif()
endfunction()

# C++'s own headers have no extension. The rest belong to compilers, CUDA and zlib.
function(check_no_system_calls file)
  file(STRINGS "${SOURCE_DIR}/${file}" lines REGEX "^# *include *<.*\\.h>")
  list(FILTER lines EXCLUDE REGEX "<(std(def|int)|cpuid|.*intrin|arm_.*|wasm_.*|simde/.*|cuda.*|zlib)\\.h>")
  if(lines)
    message(SEND_ERROR "${file} is not a source in numerics/platform, but has ${lines}")
  endif()
endfunction()

foreach(folder sparse_matmul numerics threading layers tools)
  file(GLOB_RECURSE found RELATIVE "${SOURCE_DIR}"
    "${SOURCE_DIR}/${folder}/*.h" "${SOURCE_DIR}/${folder}/*.cc"
    "${SOURCE_DIR}/${folder}/*.cu")
  list(APPEND files ${found})
endforeach()
if(NOT files)
  message(FATAL_ERROR "No sources under '${SOURCE_DIR}'")
endif()

foreach(file IN LISTS files)
  check_includes("${file}")
  if(file MATCHES "^sparse_matmul/")
    check_portable("${file}")
  endif()
  if(NOT file MATCHES "^tools/|^numerics/platform/.*\\.cc")
    check_no_system_calls("${file}")
  endif()
endforeach()
