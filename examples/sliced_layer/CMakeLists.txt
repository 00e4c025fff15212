cmake_minimum_required(VERSION 3.22)
project(sliced_layer LANGUAGES CXX)

find_package(sparse_matmul 0.1 REQUIRED)

add_executable(sliced_layer main.cc)
target_link_libraries(sliced_layer PRIVATE sparse_matmul::sparse_matmul)
