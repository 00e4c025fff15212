# An app that reads amplifier files with the installed library, without ONNX.

cmake_minimum_required(VERSION 3.22)
project(import_app LANGUAGES CXX)

find_package(sparse_matmul REQUIRED COMPONENTS import)

add_executable(import_app main.cc)
target_link_libraries(import_app PRIVATE sparse_matmul::import_amps)
