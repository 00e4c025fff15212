target_sources(sparse_matmul PRIVATE
  producer_consumer.cc
  sharded_array.cc
  shards.cc
  shared_workers.cc
  wait.cc
  worker_pool.cc
  worker_team.cc)
