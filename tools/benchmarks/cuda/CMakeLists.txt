find_path(SPARSE_MATMUL_CUSPARSELT_DIR cusparseLt.h
  HINTS ENV CUSPARSELT_ROOT PATH_SUFFIXES include
  DOC "The folder that holds cusparseLt.h")

add_library(cuda_benchmark_calls OBJECT cublaslt.cu graph_timer.cu)
sparse_matmul_set_cuda_options(cuda_benchmark_calls HOST_ONLY)
target_link_libraries(cuda_benchmark_calls
  PUBLIC sparse_matmul_static absl::str_format CUDA::cublasLt ${CMAKE_DL_LIBS})

add_executable(cuda_benchmark contestant.cc cuda_benchmark.cc)
sparse_matmul_set_options(cuda_benchmark)
target_link_libraries(cuda_benchmark PRIVATE cuda_benchmark_calls)

if(SPARSE_MATMUL_CUSPARSELT_DIR)
  target_sources(cuda_benchmark_calls PRIVATE cusparselt.cu)
  target_include_directories(cuda_benchmark_calls SYSTEM
    PRIVATE "${SPARSE_MATMUL_CUSPARSELT_DIR}")
else()
  target_sources(cuda_benchmark PRIVATE no_cusparselt.cc)
endif()
