# Installed only by a build with SPARSE_MATMUL_CUDA, whose static library needs
# the CUDA runtime.
find_dependency(CUDAToolkit)
