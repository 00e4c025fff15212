cmake_minimum_required(VERSION 3.22)
project(step_cpp LANGUAGES CXX)

find_package(sparse_matmul 0.1 REQUIRED)

add_executable(step_cpp main.cc)
target_link_libraries(step_cpp PRIVATE sparse_matmul::sparse_matmul)
