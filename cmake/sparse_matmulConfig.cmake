include(CMakeFindDependencyMacro)
find_dependency(absl)
find_dependency(glog)
find_dependency(Threads)
find_dependency(ZLIB)

include("${CMAKE_CURRENT_LIST_DIR}/sparse_matmulTargets.cmake")
