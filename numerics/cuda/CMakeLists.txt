target_sources(sparse_matmul PRIVATE
  cuda_nm_matrix.cc
  gpu.cc
  host_product.cc)

# What packs weights and plans launches. Without CUDA, only the tests' emulation
# links it.
add_library(sparse_matmul_cuda_host OBJECT EXCLUDE_FROM_ALL
  checks.cc
  launch.cc
  pack.cc
  packed_matrix.cc)
sparse_matmul_set_library_options(sparse_matmul_cuda_host)
set(parts sparse_matmul_cuda_host)

if(SPARSE_MATMUL_CUDA)
  add_library(sparse_matmul_cuda OBJECT cuda_gpu.cu runtime_calls.cu)
  sparse_matmul_set_cuda_options(sparse_matmul_cuda HOST_ONLY)
  add_library(sparse_matmul_cuda_kernels OBJECT kernels.cu)
  sparse_matmul_set_cuda_options(sparse_matmul_cuda_kernels)
  list(APPEND parts sparse_matmul_cuda sparse_matmul_cuda_kernels)
else()
  target_sources(sparse_matmul PRIVATE no_cuda.cc)
endif()

if(SPARSE_MATMUL_CUDA AND SPARSE_MATMUL_CUTLASS_DIR)
  add_library(sparse_matmul_cutlass OBJECT cutlass_matrix.cu)
  sparse_matmul_set_cuda_options(sparse_matmul_cutlass)
  target_include_directories(sparse_matmul_cutlass SYSTEM
    PRIVATE "${SPARSE_MATMUL_CUTLASS_DIR}")
  # wgmma is on this one architecture, and an assertion would serialise it.
  set_target_properties(sparse_matmul_cutlass PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(sparse_matmul_cutlass
    PRIVATE -gencode=arch=compute_90a,code=sm_90a -DNDEBUG)
  target_compile_definitions(sparse_matmul_cuda
    PRIVATE SPARSE_MATMUL_HAS_CUTLASS)
  list(APPEND parts sparse_matmul_cutlass)
endif()

foreach(part IN LISTS parts)
  set_target_properties(${part} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CUDA_VISIBILITY_PRESET hidden)
  target_include_directories(${part} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${part} PRIVATE absl::statusor absl::str_format)
endforeach()

if(SPARSE_MATMUL_CUDA)
  foreach(library IN LISTS sparse_matmul_libraries)
    foreach(part IN LISTS parts)
      target_sources(${library} PRIVATE $<TARGET_OBJECTS:${part}>)
    endforeach()
    sparse_matmul_link_cuda(${library})
  endforeach()
endif()
