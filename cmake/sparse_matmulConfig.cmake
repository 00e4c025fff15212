include(CMakeFindDependencyMacro)
find_dependency(absl)
find_dependency(glog)
find_dependency(Threads)
find_dependency(ZLIB)

include("${CMAKE_CURRENT_LIST_DIR}/sparse_matmulTargets.cmake")
# A build with no shared library has just the one target.
if(NOT TARGET sparse_matmul::static)
  add_library(sparse_matmul::static ALIAS sparse_matmul::sparse_matmul)
endif()
