#include "tests/support/cuda/emulated_ptx.h"

#include <cstring>

#include "sparse_matmul/numerics/float16_types.h"
#include "tests/support/cuda/grid.h"
#include "tests/support/cuda/sparse_mma.h"

namespace sparse_matmul::internal::emulation {
namespace {

using cuda::Quad;

void CheckAligned(uint64_t address, int bytes) {
  if (address % bytes != 0) Fault("an access is misaligned");
}

uint8_t* Allocated(uint64_t address, int bytes) {
  uint8_t* const memory = CurrentThread().global->Find(address, bytes);
  if (memory == nullptr) Fault("an access is outside every allocation");
  return memory;
}

// For memory that an earlier kernel may be using.
uint8_t* Global(uint64_t address, int bytes) {
  if (!CurrentThread().previous_kernel_ended) {
    Fault("an access races with the previous kernel");
  }
  CheckAligned(address, bytes);
  return Allocated(address, bytes);
}

// Copies zeros if `from` is null.
void BeginCopy(uint32_t to, const uint8_t* from, int bytes) {
  CheckAligned(to, bytes);
  ThreadState& thread = CurrentThread();
  for (int i = 0; i < bytes; i += 4) {
    uint32_t value = 0;
    if (from != nullptr) std::memcpy(&value, from + i, 4);
    thread.shared->BeginCopy(to + i, thread.index);
    thread.copies.push_back({to + i, value, thread.committed_groups});
  }
}

void MeetWholeCluster(const char* instruction, bool orders_writes) {
  Meet(Scope::kCluster, instruction, [orders_writes] {
    for (SharedMemory& block : ClusterMemory()) {
      block.SyncCluster(orders_writes);
    }
  });
}

template <typename Operands>
Operands& OperandsOf(int lane) {
  return *static_cast<Operands*>(Lane(lane).operands);
}

}  // namespace

int EmulatedPtx::Thread() { return CurrentThread().index; }
uint32_t EmulatedPtx::Block() { return CurrentThread().block; }
uint32_t EmulatedPtx::SharedBase() { return SharedMemory::kBase; }

void EmulatedPtx::SyncBlock() {
  Meet(Scope::kBlock, "bar.sync", [] { CurrentThread().shared->SyncBlock(); });
}

void EmulatedPtx::SyncCluster() { MeetWholeCluster("barrier.cluster", true); }

void EmulatedPtx::MeetCluster() {
  MeetWholeCluster("barrier.cluster.relaxed", false);
}

void EmulatedPtx::WaitForPreviousKernel() {
  CurrentThread().previous_kernel_ended = true;
}

void EmulatedPtx::CopyChunk(uint32_t to, uint64_t from, bool exists) {
  CheckAligned(from, 16);
  BeginCopy(to, exists ? Global(from, 16) : nullptr, 16);
}

void EmulatedPtx::CopyWord(uint32_t to, uint64_t from) {
  BeginCopy(to, Global(from, 4), 4);
}

void EmulatedPtx::CommitCopies() { ++CurrentThread().committed_groups; }

void EmulatedPtx::WaitForAllBut(int groups) {
  ThreadState& thread = CurrentThread();
  while (!thread.copies.empty() &&
         thread.copies.front().group < thread.committed_groups - groups) {
    const PendingWord& word = thread.copies.front();
    thread.shared->EndCopy(word.address, word.value, thread.index);
    thread.copies.pop_front();
  }
}

void EmulatedPtx::Prefetch(uint64_t from, int bytes) {
  CheckAligned(from | bytes, 16);
  Allocated(from, bytes);
}

Quad EmulatedPtx::LoadConstants(uint64_t from) {
  CheckAligned(from, 16);
  Quad quad;
  std::memcpy(quad.r, Allocated(from, 16), 16);
  return quad;
}

uint32_t EmulatedPtx::LoadByte(uint64_t from) { return *Global(from, 1); }

uint32_t EmulatedPtx::LoadWord(uint64_t from) {
  uint32_t word = 0;
  std::memcpy(&word, Global(from, 4), 4);
  return word;
}

void EmulatedPtx::StoreHalf(uint64_t to, uint16_t half) {
  std::memcpy(Global(to, 2), &half, 2);
}

void EmulatedPtx::StoreWord(uint64_t to, uint32_t word) {
  std::memcpy(Global(to, 4), &word, 4);
}

void EmulatedPtx::StorePair(uint64_t to, uint32_t low, uint32_t high) {
  const uint32_t pair[] = {low, high};
  std::memcpy(Global(to, 8), pair, 8);
}

void EmulatedPtx::StoreQuad(uint64_t to, const Quad& quad) {
  std::memcpy(Global(to, 16), quad.r, 16);
}

uint32_t EmulatedPtx::LoadShared(uint32_t from) {
  CheckAligned(from, 4);
  return CurrentThread().shared->Load(from, Thread());
}

Quad EmulatedPtx::LoadSharedQuad(uint32_t from) {
  CheckAligned(from, 16);
  return {{LoadShared(from), LoadShared(from + 4), LoadShared(from + 8),
           LoadShared(from + 12)}};
}

Quad EmulatedPtx::LoadClusterQuad(uint32_t from, int rank) {
  CheckAligned(from, 16);
  if (static_cast<size_t>(rank) >= ClusterMemory().size()) {
    Fault("a load is from outside the cluster");
  }
  Quad quad;
  for (int i = 0; i < 4; ++i) {
    quad.r[i] = ClusterMemory()[rank].LoadRemotely(from + 4 * i);
  }
  return quad;
}

void EmulatedPtx::StoreShared(uint32_t to, uint32_t word) {
  CheckAligned(to, 4);
  CurrentThread().shared->Store(to, word, Thread());
}

// Lanes 8m to 8m + 7 name the rows of matrix m. Each four lanes receive a row,
// a word each, in register m.
Quad EmulatedPtx::LoadMatrices(uint32_t row) {
  struct Operands {
    Quad row;
    Quad result;
  } mine = {LoadSharedQuad(row), {}};
  CurrentThread().operands = &mine;
  Meet(Scope::kWarp, "ldmatrix", [] {
    for (int lane = 0; lane < 32; ++lane) {
      for (int m = 0; m < 4; ++m) {
        OperandsOf<Operands>(lane).result.r[m] =
            OperandsOf<Operands>(8 * m + lane / 4).row.r[lane % 4];
      }
    }
  });
  CurrentThread().operands = nullptr;
  return mine.result;
}

Quad EmulatedPtx::Mma(DType type, int selector, const Quad& a, const Quad& b,
                      uint32_t metadata, const Quad& c) {
  using Registers = std::array<uint32_t, 4>;
  MmaOperands mine = {absl::bit_cast<Registers>(a),
                      absl::bit_cast<Registers>(b),
                      absl::bit_cast<Registers>(c), metadata};
  CurrentThread().operands = &mine;
  Meet(Scope::kWarp, "mma.sp", [type, selector] {
    WarpOperands warp;
    for (int lane = 0; lane < 32; ++lane) {
      warp[lane] = OperandsOf<MmaOperands>(lane);
    }
    if (!RunSparseMma(type, selector, warp)) {
      Fault("mma.sp has a bad selector or bad metadata");
    }
    for (int lane = 0; lane < 32; ++lane) {
      OperandsOf<MmaOperands>(lane).c = warp[lane].c;
    }
  });
  CurrentThread().operands = nullptr;
  return absl::bit_cast<Quad>(mine.c);
}

uint16_t EmulatedPtx::ToFloat16(float value) {
  return csrblocksparse::fp16(value).raw_val();
}

uint16_t EmulatedPtx::ToBfloat16(float value) {
  return csrblocksparse::bfloat16(value).raw_val();
}

}  // namespace sparse_matmul::internal::emulation
