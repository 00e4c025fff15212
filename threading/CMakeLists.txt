target_sources(sparse_matmul PRIVATE
  debug_log.cc
  debug_rings.cc
  exchange.cc
  format_line.cc
  producer_consumer.cc
  record_line.cc
  recorder.cc
  sharded_array.cc
  shards.cc
  shared_workers.cc
  wait.cc
  worker_pool.cc
  worker_team.cc)
