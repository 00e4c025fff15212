# A project with no C++, which links each of the installed targets.

cmake_minimum_required(VERSION 3.22)
project(c_app LANGUAGES C)

find_package(sparse_matmul REQUIRED)

add_executable(with_default main.c)
target_link_libraries(with_default PRIVATE sparse_matmul::sparse_matmul)

add_executable(with_c main.c)
target_link_libraries(with_c PRIVATE sparse_matmul::c)

add_executable(with_static main.c)
target_link_libraries(with_static PRIVATE sparse_matmul::static)
