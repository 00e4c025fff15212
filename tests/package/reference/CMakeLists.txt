# Builds TEST_SOURCE, a test that was written for the original csrblocksparse
# library, against the installed package.

cmake_minimum_required(VERSION 3.22)
project(reference LANGUAGES CXX)

find_package(GTest REQUIRED)
find_package(sparse_matmul REQUIRED)

add_executable(reference "${TEST_SOURCE}")
target_link_libraries(reference PRIVATE
  sparse_matmul::sparse_matmul GTest::gmock_main)
