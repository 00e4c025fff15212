# The self-contained C libraries. Each holds all the C++ and Abseil that it needs,
# and exports only its headers' functions.

include(CheckCXXSourceCompiles)
include(CheckLinkerFlag)

# Finds the Abseil libraries that `targets` link, however deeply, but for those
# that match `except`. `others` gets whatever else they link.
function(sparse_matmul_abseil_parts result others except)
  set(left ${ARGN})
  set(seen "")
  set(parts "")
  set(rest "")
  while(left)
    list(POP_FRONT left item)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" item "${item}")
    if(item IN_LIST seen OR item MATCHES "${except}")
      continue()
    endif()
    list(APPEND seen "${item}")
    if(NOT item MATCHES "^absl::")
      list(APPEND rest "${item}")
      continue()
    endif()
    get_target_property(type ${item} TYPE)
    if(NOT type STREQUAL INTERFACE_LIBRARY)
      list(APPEND parts ${item})
    endif()
    get_target_property(links ${item} INTERFACE_LINK_LIBRARIES)
    if(links)
      list(APPEND left ${links})
    endif()
  endwhile()
  list(FILTER rest INCLUDE REGEX "framework|advapi32|dbghelp|bcrypt")
  set(${result} ${parts} PARENT_SCOPE)
  set(${others} ${rest} PARENT_SCOPE)
endfunction()

# Sets `result` to the archives of Abseil's `parts`, or to nothing if the system
# has none that a shared library can hold.
function(sparse_matmul_abseil_archives result)
  set(${result} "" PARENT_SCOPE)
  foreach(part IN LISTS ARGN)
    set(archive "$<TARGET_FILE:${part}>")
    if(absl_is_installed)
      get_target_property(archive ${part} LOCATION)
      string(REGEX REPLACE "[.]so[.0-9]*$" .a archive "${archive}")
      if(NOT EXISTS "${archive}")
        return()
      endif()
    endif()
    list(APPEND archives "${archive}")
  endforeach()
  if(absl_is_installed)
    set(CMAKE_REQUIRED_FLAGS "-std=c++17 -fPIC")
    set(CMAKE_REQUIRED_LINK_OPTIONS -shared LINKER:--exclude-libs,ALL)
    set(CMAKE_REQUIRED_LIBRARIES absl::config -Wl,--start-group ${archives} -Wl,--end-group)
    check_cxx_source_compiles("
      #include <absl/status/statusor.h>
      #include <absl/strings/escaping.h>
      #include <absl/strings/str_split.h>
      #include \"${PROJECT_SOURCE_DIR}/numerics/platform/abseil_throws.cc\"
      int main(int count, char** words) {
        std::vector<std::string> parts = absl::StrSplit(absl::CEscape(*words), ',');
        const absl::Status error = absl::ErrnoToStatus(count, absl::StrCat(0.5));
        return absl::StatusOr<int>(error).value();
      }" SPARSE_MATMUL_ABSEIL_IS_RELOCATABLE)
    if(NOT SPARSE_MATMUL_ABSEIL_IS_RELOCATABLE)
      return()
    endif()
  endif()
  set(${result} ${archives} PARENT_SCOPE)
endfunction()

# Makes the archive of `target` one object, in which only `functions` are global.
#
# No status here has a payload, so Cord stays out. It would bring mutexes, time
# zones, and thread-locals that Debian's archives cannot put in a shared library.
# For the same reason, nothing that C reaches may use absl::StrFormat.
function(sparse_matmul_seal target functions libraries archives)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${target}.o")
  list(TRANSFORM functions PREPEND --undefined=)
  list(TRANSFORM libraries REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE files)
  # LLD would drop the unwind tables too, and nothing could then be caught.
  execute_process(COMMAND "${CMAKE_LINKER}" --version OUTPUT_VARIABLE linker)
  if(NOT linker MATCHES "LLD")
    set(drop_unused --gc-sections)
  endif()
  add_custom_command(OUTPUT "${object}"
    COMMAND "${CMAKE_LINKER}" -r ${drop_unused} ${functions} -o "${object}"
      $<TARGET_OBJECTS:sparse_matmul_abseil_throws>
      --start-group ${files} ${archives} --end-group
    COMMAND "${CMAKE_COMMAND}" "-DOBJECT=${object}" "-DNM=${CMAKE_NM}"
      "-DOBJCOPY=${CMAKE_OBJCOPY}" -P "${PROJECT_SOURCE_DIR}/cmake/SealObject.cmake"
    DEPENDS ${libraries} ${archives} sparse_matmul_abseil_throws
      $<TARGET_OBJECTS:sparse_matmul_abseil_throws>
    VERBATIM)
  target_sources(${target} PRIVATE "${object}")
endfunction()

# Gives the shared library `target` the list of `functions` that its linker reads.
function(sparse_matmul_export target headers functions)
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${target}")
  list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
  list(TRANSFORM functions REPLACE ".+" "reinterpret_cast<Function>(&\\0),\n"
    OUTPUT_VARIABLE addresses)
  string(CONCAT source ${headers} "using Function = void (*)()@end@\n"
    "Function functions_to_link[] = {\n" ${addresses} "}@end@\n")
  set(end ";")
  file(CONFIGURE OUTPUT "${stem}.cc" CONTENT "${source}" @ONLY)
  target_sources(${target} PRIVATE "${stem}.cc")

  if(WIN32)
    list(JOIN functions "\n" names)
    file(CONFIGURE OUTPUT "${stem}.def" CONTENT "EXPORTS\n${names}\n")
    target_sources(${target} PRIVATE "${stem}.def")
    if(MINGW)  # Windows does not have its runtimes.
      target_link_options(${target} PRIVATE -static LINKER:--gc-sections)
    endif()
  elseif(APPLE)
    list(JOIN functions "\n_" names)
    file(CONFIGURE OUTPUT "${stem}.txt" CONTENT "_${names}\n")
    target_link_options(${target} PRIVATE
      "LINKER:-exported_symbols_list,${stem}.txt" LINKER:-dead_strip)
  else()
    file(CONFIGURE OUTPUT "${stem}.map" CONTENT "{ global: smm_*; local: *; };\n")
    target_link_options(${target} PRIVATE "LINKER:--version-script=${stem}.map"
      LINKER:--gc-sections LINKER:--as-needed LINKER:-Bsymbolic
      $<$<PLATFORM_ID:Android>:LINKER:-z,max-page-size=16384>)
    # Cord's functions are then not even looked for.
    check_linker_flag(CXX LINKER:--fatal-warnings,-z,nodynamic-undefined-weak
      SPARSE_MATMUL_DROPS_WEAK)
    if(SPARSE_MATMUL_DROPS_WEAK)
      target_link_options(${target} PRIVATE LINKER:-z,nodynamic-undefined-weak)
    endif()
  endif()
endfunction()

# Sets `result` to the names of the functions that some C headers declare.
function(sparse_matmul_c_functions result)
  foreach(header IN LISTS ARGN)
    set(path "${PROJECT_SOURCE_DIR}/${header}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
    file(READ "${path}" text)
    string(REGEX MATCHALL "smm_[a-z_]+\\(" found "${text}")
    list(APPEND names ${found})
  endforeach()
  list(TRANSFORM names REPLACE "\\($" "")
  set(${result} ${names} PARENT_SCOPE)
endfunction()

# sparse_matmul_c_library(NAME HEADERS header... LIBRARIES target...) makes
# sparse_matmul::NAME_static and sparse_matmul::NAME, which is shared where the
# system has shared libraries.
function(sparse_matmul_c_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LIBRARIES")
  sparse_matmul_c_functions(functions ${arg_HEADERS})
  set(shared sparse_matmul_${name})
  set(static ${shared}_static)
  set(abseil absl::statusor absl::str_format absl::strings absl::int128)
  if(NOT SPARSE_MATMUL_INSTALL)
    set(when_linked EXCLUDE_FROM_ALL)
  endif()

  add_library(${static} STATIC ${when_linked})
  set_target_properties(${static} PROPERTIES EXPORT_NAME ${name}_static)
  if(NOT MSVC)  # There the DLL's import library has that name.
    set_target_properties(${static} PROPERTIES OUTPUT_NAME ${shared})
  endif()

  set(archives "")
  get_target_property(abseil_type absl::statusor TYPE)
  set(abseil_is_ours OFF)
  if(NOT absl_is_installed AND abseil_type STREQUAL STATIC_LIBRARY)
    set(abseil_is_ours ON)
  endif()
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF AND (absl_is_installed OR abseil_is_ours))
    sparse_matmul_abseil_parts(parts others "cord" ${abseil})
    sparse_matmul_abseil_archives(archives ${parts})
  endif()
  if(archives)
    sparse_matmul_seal(${static} "${functions}" "${arg_LIBRARIES}" "${archives}")
  else()
    foreach(library IN LISTS arg_LIBRARIES)
      get_target_property(sources ${library} SOURCES)
      list(FILTER sources INCLUDE REGEX "^\\$<TARGET_OBJECTS:")
      target_sources(${static} PRIVATE $<TARGET_OBJECTS:${library}> ${sources})
    endforeach()
    if(NOT abseil_is_ours)
      message(WARNING "lib${shared} cannot take in this build of Abseil, and links "
        "it. -DCMAKE_DISABLE_FIND_PACKAGE_absl=ON makes it self-contained")
      target_link_libraries(${static} PRIVATE ${abseil})
      set(sparse_matmul_c_links_abseil ON PARENT_SCOPE)
    else()
      sparse_matmul_abseil_parts(parts others "^$" ${abseil})
      list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
      target_sources(${static} PRIVATE ${parts})
      target_link_libraries(${static} PRIVATE ${others})
    endif()
  endif()
  target_link_libraries(${static} PRIVATE ${sparse_matmul_system_libraries})
  sparse_matmul_link_cuda(${static})
  set(targets ${static})

  if(sparse_matmul_has_shared)
    add_library(${shared} SHARED ${when_linked})
    set_target_properties(${shared} PROPERTIES EXPORT_NAME ${name}
      VERSION ${PROJECT_VERSION}
      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
      CXX_VISIBILITY_PRESET hidden)
    if(WIN32)
      set_target_properties(${shared} PROPERTIES PREFIX "")
    endif()
    sparse_matmul_export(${shared} "${arg_HEADERS}" "${functions}")
    target_link_libraries(${shared} PRIVATE "$<BUILD_INTERFACE:${static}>")
    list(APPEND targets ${shared})
  endif()

  set_target_properties(${targets} PROPERTIES LINKER_LANGUAGE CXX)
  foreach(target IN LISTS targets)
    target_include_directories(${target} PUBLIC
      "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>"
      "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  endforeach()
  list(GET targets -1 default)
  add_library(sparse_matmul::${name} ALIAS ${default})
  add_library(sparse_matmul::${name}_static ALIAS ${static})
  set(sparse_matmul_c_libraries ${sparse_matmul_c_libraries} ${targets} PARENT_SCOPE)
endfunction()

set(sparse_matmul_c_headers sparse_matmul/c_api.h sparse_matmul/log.h)
set(sparse_matmul_c_libraries "")
set(sparse_matmul_c_links_abseil OFF)
# They would hold calls to a sanitizer that an app's C compiler does not link.
if(SPARSE_MATMUL_SANITIZERS)
  return()
endif()

add_library(sparse_matmul_abseil_throws OBJECT EXCLUDE_FROM_ALL
  numerics/platform/abseil_throws.cc)
sparse_matmul_set_library_options(sparse_matmul_abseil_throws)
target_link_libraries(sparse_matmul_abseil_throws PRIVATE absl::config)

list(GET sparse_matmul_libraries -1 runtime)
sparse_matmul_c_library(c HEADERS ${sparse_matmul_c_headers} LIBRARIES ${runtime})
if(TARGET sparse_matmul_import_amps)
  sparse_matmul_c_library(c_amps
    HEADERS ${sparse_matmul_c_headers} sparse_matmul/c_import.h
    LIBRARIES sparse_matmul_import_amps sparse_matmul_import_front ${runtime})
endif()
