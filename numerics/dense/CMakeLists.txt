# The dense products of sparse_matmul/matmul.h. As with the runtime:
#
#   sparse_matmul_dense         static, or shared under BUILD_SHARED_LIBS
#   sparse_matmul_dense_static  always static, and on the static runtime

find_package(Eigen3 REQUIRED NO_MODULE)
find_package(TBB REQUIRED)

add_library(sparse_matmul_dense batch.cc matmul.cc parallel.cc shapes.cc)
add_library(sparse_matmul::dense ALIAS sparse_matmul_dense)
set_target_properties(sparse_matmul_dense PROPERTIES EXPORT_NAME dense)
sparse_matmul_set_library_options(sparse_matmul_dense)
target_link_libraries(sparse_matmul_dense PUBLIC sparse_matmul)
set(dense_libraries sparse_matmul_dense)

if(BUILD_SHARED_LIBS)
  add_library(sparse_matmul_dense_static STATIC
    $<TARGET_OBJECTS:sparse_matmul_dense>)
  set_target_properties(sparse_matmul_dense_static PROPERTIES
    OUTPUT_NAME sparse_matmul_dense EXPORT_NAME dense_static LINKER_LANGUAGE CXX)
  target_link_libraries(sparse_matmul_dense_static PUBLIC sparse_matmul_static)
  add_library(sparse_matmul::dense_static ALIAS sparse_matmul_dense_static)
  list(APPEND dense_libraries sparse_matmul_dense_static)
  # It finds the runtime beside it, under any prefix.
  set_target_properties(sparse_matmul_dense PROPERTIES INSTALL_RPATH "$ORIGIN")
else()
  add_library(sparse_matmul_dense_static ALIAS sparse_matmul_dense)
  add_library(sparse_matmul::dense_static ALIAS sparse_matmul_dense)
endif()

foreach(library IN LISTS dense_libraries)
  target_link_libraries(${library} PRIVATE
    absl::function_ref absl::inlined_vector absl::strings TBB::tbb)
endforeach()

# Compiles `source` for one ISA as the object library `name`_`isa`, in the
# namespace `prefix``isa` and with an Eigen of a name that no other copy has.
function(sparse_matmul_add_dense_kernel name prefix source isa)
  set(target ${name}_${isa})
  add_library(${target} OBJECT ${source})
  sparse_matmul_set_library_options(${target})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  target_compile_definitions(${target} PRIVATE
    SM_DENSE_ISA=${prefix}${isa} Eigen=sparse_matmul_eigen_${prefix}${isa}
    # Threads are oneTBB's business, even if a parent project turns on OpenMP.
    EIGEN_DONT_PARALLELIZE EIGEN_NO_DEBUG)
  # Optimised in every type of build, for the reason that kernels.cc gives.
  set(level -O3)
  if(SPARSE_MATMUL_SANITIZERS)
    set(level -O1)
  endif()
  target_compile_options(${target} PRIVATE ${ARGN} -finline -fno-lto ${level})
  # Eigen's templates take vector types, which g++ points out.
  target_compile_options(${target} PRIVATE -Wno-ignored-attributes)
  target_sources(${name} PRIVATE $<TARGET_OBJECTS:${target}>)
  if(BUILD_SHARED_LIBS AND TARGET ${name}_static)
    target_sources(${name}_static PRIVATE $<TARGET_OBJECTS:${target}>)
  endif()
endfunction()

# The same for each ISA, into the library `name`.
function(sparse_matmul_add_dense_kernels name prefix source)
  sparse_matmul_add_dense_kernel(${name} "${prefix}" ${source} baseline)
  if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    return()
  endif()
  # Eigen 3.4.0 notices -mf16c only under Clang.
  set(fma_and_f16c -mfma -mf16c -DEIGEN_HAS_FP16_C=)
  sparse_matmul_add_dense_kernel(${name} "${prefix}" ${source} avx2
    -mavx2 ${fma_and_f16c})
  # g++ 12 takes the undefined vectors in its own intrinsics for mistakes.
  sparse_matmul_add_dense_kernel(${name} "${prefix}" ${source} avx512
    -mavx512f ${fma_and_f16c}
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
endfunction()

sparse_matmul_add_dense_kernels(sparse_matmul_dense "" kernels/kernels.cc)

if(sparse_matmul_installs_cxx)
  # An export of its own, so that the runtime's users need no oneTBB.
  install(TARGETS ${dense_libraries} EXPORT sparse_matmul_dense_targets)
endif()
