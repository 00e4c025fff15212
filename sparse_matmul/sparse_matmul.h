// The whole C++ API: model files in namespace sparse_matmul, and single layers
// in namespace csrblocksparse.

#ifndef SPARSE_MATMUL_SPARSE_MATMUL_H_
#define SPARSE_MATMUL_SPARSE_MATMUL_H_

// IWYU pragma: begin_exports
#include "sparse_matmul/audio.h"
#include "sparse_matmul/block_adapter.h"
#include "sparse_matmul/device.h"
#include "sparse_matmul/isa.h"
#include "sparse_matmul/layers/csr_blocksparse_matrix.h"
#include "sparse_matmul/layers/gru_gates.h"
#include "sparse_matmul/layers/loaders.h"
#include "sparse_matmul/layers/masked_sparse_matrix.h"
#include "sparse_matmul/layers/nm_matrix.h"
#include "sparse_matmul/layers/nm_spmm.h"
#include "sparse_matmul/layers/sparse_linear_layer.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/model_builder.h"
#include "sparse_matmul/numerics/cache_aligned_vector.h"
#include "sparse_matmul/numerics/fixed_types.h"
#include "sparse_matmul/numerics/float16_types.h"
#include "sparse_matmul/numerics/tensor.h"
#include "sparse_matmul/numerics/type_utils.h"
#include "sparse_matmul/numerics/vector_view.h"
#include "sparse_matmul/threading/debug_print.h"
#include "sparse_matmul/threading/producer_consumer.h"
#include "sparse_matmul/threading/sharded_array.h"
#include "sparse_matmul/threading/spin_barrier.h"
#include "sparse_matmul/threading/worker_pool.h"
// IWYU pragma: end_exports

#endif  // SPARSE_MATMUL_SPARSE_MATMUL_H_
