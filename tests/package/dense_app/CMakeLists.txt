# An app that uses the installed dense library, in each way that it can be linked.

cmake_minimum_required(VERSION 3.22)
project(dense_app LANGUAGES CXX)

find_package(sparse_matmul REQUIRED COMPONENTS dense)

add_executable(dense_app main.cc)
target_link_libraries(dense_app PRIVATE sparse_matmul::dense)

add_executable(static_dense_app main.cc)
target_link_libraries(static_dense_app PRIVATE sparse_matmul::dense_static)
