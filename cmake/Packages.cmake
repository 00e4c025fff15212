# Lets `cpack` make a .deb and a tarball of all that the build installs.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME sparse-matmul)
set(CPACK_PACKAGE_CONTACT "The sparse_matmul maintainers")
set(CPACK_PACKAGE_FILE_NAME
  "sparse-matmul-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_IGNORE_FILES /[.]git "^${PROJECT_SOURCE_DIR}/build")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "The library, its headers, and its CMake and pkg-config files.")
# What an app needs to build. They bring the libraries that it needs to run.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libabsl-dev, zlib1g-dev")
if(TARGET sparse_matmul_dense)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libtbb-dev)
endif()
# Also makes dpkg run ldconfig.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
if(NOT CMAKE_CROSSCOMPILING)
  # Adds the versions of the libraries that the binaries were linked with.
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()

include(CPack)
