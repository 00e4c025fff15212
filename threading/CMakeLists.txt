target_sources(sparse_matmul PRIVATE
  platform.cc
  producer_consumer.cc
  wait.cc
  worker_team.cc)
