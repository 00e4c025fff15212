target_sources(sparse_matmul PRIVATE
  raw_layer.cc
  read_file.cc)
if(ZLIB_FOUND)
  target_sources(sparse_matmul PRIVATE gzip_file.cc)
else()
  target_sources(sparse_matmul PRIVATE no_gzip.cc)
endif()
