# A project with no C++ and no Abseil, which links each of the C libraries.

cmake_minimum_required(VERSION 3.22)
project(replay LANGUAGES C)

find_package(sparse_matmul REQUIRED)

foreach(library c c_static c_amps c_amps_static)
  if(NOT TARGET sparse_matmul::${library})
    continue()
  endif()
  add_executable(with_${library} main.c)
  target_link_libraries(with_${library} PRIVATE sparse_matmul::${library})
  if(library MATCHES amps)
    target_compile_definitions(with_${library} PRIVATE HAS_AMPS)
  endif()
  if(EMSCRIPTEN)
    target_link_options(with_${library} PRIVATE -sNODERAWFS -sALLOW_MEMORY_GROWTH)
  endif()
endforeach()

# A plug-in can hold the static library.
if(NOT EMSCRIPTEN AND NOT CMAKE_EXE_LINKER_FLAGS MATCHES -static)
  add_library(plug_in MODULE main.c)
  target_link_libraries(plug_in PRIVATE sparse_matmul::c_static)
endif()
