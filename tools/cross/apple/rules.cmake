# CMake sets this only if the Mac that it runs on gives its version.
set(CMAKE_SHARED_LIBRARY_RUNTIME_C_FLAG -Wl,-rpath,)
