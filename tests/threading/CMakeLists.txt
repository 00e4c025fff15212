sparse_matmul_test(threading_test SOURCES
  debug_print_test.cc
  epoch_lock_test.cc
  exchange_test.cc
  producer_consumer_test.cc
  sharded_array_test.cc
  spin_barrier_test.cc
  wait_test.cc
  worker_pool_test.cc
  worker_team_test.cc
  wrap_around_test.cc)
set_source_files_properties(wrap_around_test.cc PROPERTIES
  COMPILE_OPTIONS -fno-access-control SKIP_PRECOMPILE_HEADERS ON)

sparse_matmul_test(threading_allocation_test
  SOURCES allocation_test.cc
  LIBRARIES allocation_counter)

if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(spin)
endif()
