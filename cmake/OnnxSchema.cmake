# Finds ONNX's schema, and sets `onnx_schema` to the targets to link.

# Protobuf's own package knows the libraries that it needs, which CMake's module
# does not. Debian 12 has only the module.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(ONNX REQUIRED)

if(TARGET ONNX::onnx_proto)
  set(onnx_schema ONNX::onnx_proto protobuf::libprotobuf)
else()
  set(onnx_schema onnx_proto)
endif()
