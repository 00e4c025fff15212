sparse_matmul_test(threading_test SOURCES
  epoch_lock_test.cc
  producer_consumer_test.cc
  spin_barrier_test.cc
  wait_test.cc
  worker_team_test.cc)
