# The CUDA compiler, under SPARSE_MATMUL_CUDA. See docs/products.md.

# Machine code for sm_8x and sm_90, and PTX that later GPUs compile at load.
# Jetson Orin (sm_87) does not run the code of sm_80.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-real 87-real 90)
endif()
# The libraries link it themselves, for apps that do not enable CUDA.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
# The first with mma.sp::ordered_metadata.
find_package(CUDAToolkit 12.5 REQUIRED)

find_path(SPARSE_MATMUL_CUTLASS_DIR
  cutlass/gemm/collective/builders/sm90_sparse_config.inl
  HINTS ENV CUTLASS_ROOT PATH_SUFFIXES include
  DOC "The folder that holds cutlass/, or OFF to do without")

# sparse_matmul_set_cuda_options(TARGET [HOST_ONLY])
function(sparse_matmul_set_cuda_options target)
  # With no kernels of its own, it need not compile once for each architecture.
  if(HOST_ONLY IN_LIST ARGN)
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES 80-virtual)
  endif()
  set_target_properties(${target} PROPERTIES
    CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON)
  # Kernels call the constexpr functions that they share with the host.
  # Warning 2810 takes assigning to a Status for discarding one.
  target_compile_options(${target} PRIVATE
    --expt-relaxed-constexpr --diag-suppress=2810 -Xcompiler=-Wall,-Wextra
    $<$<BOOL:${SPARSE_MATMUL_WERROR}>:--Werror=all-warnings>)
endfunction()
