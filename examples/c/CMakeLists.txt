cmake_minimum_required(VERSION 3.22)
project(step_c LANGUAGES C)

find_package(sparse_matmul 0.1 REQUIRED)

add_executable(step_c main.c)
target_compile_features(step_c PRIVATE c_std_99)
target_link_libraries(step_c PRIVATE sparse_matmul::c)
