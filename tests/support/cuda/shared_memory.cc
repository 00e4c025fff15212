#include "tests/support/cuda/shared_memory.h"

#include "tests/support/cuda/grid.h"

namespace sparse_matmul::internal::emulation {

SharedMemory::Word& SharedMemory::At(uint32_t address) {
  if (address < kBase || (address - kBase) / 4 >= words_.size()) {
    Fault("an access is outside shared memory");
  }
  Word& word = words_[(address - kBase) / 4];
  if (word.in_flight) Fault("an access races with a copy in flight");
  return word;
}

SharedMemory::Word& SharedMemory::Written(uint32_t address) {
  Word& word = At(address);
  if (word.written == kNever) Fault("a load is of what nothing has written");
  return word;
}

uint32_t SharedMemory::Load(uint32_t address, int thread) {
  Word& word = Written(address);
  if (word.written == phase_ && word.writer != thread) {
    Fault("a load races with a store");
  }
  word.reader =
      word.read == phase_ && word.reader != thread ? kSeveral : thread;
  word.read = phase_;
  return word.value;
}

void SharedMemory::Store(uint32_t address, uint32_t value, int thread) {
  Word& word = At(address);
  if (word.written == phase_ && word.writer != thread) {
    Fault("a store races with a store");
  }
  if (read_remotely_ || (word.read == phase_ && word.reader != thread)) {
    Fault("a store races with a load");
  }
  word.value = value;
  word.written = phase_;
  word.writer = thread;
}

void SharedMemory::BeginCopy(uint32_t address, int thread) {
  Store(address, 0, thread);
  At(address).in_flight = true;
}

void SharedMemory::EndCopy(uint32_t address, uint32_t value, int thread) {
  words_[(address - kBase) / 4].in_flight = false;
  Store(address, value, thread);
}

uint32_t SharedMemory::LoadRemotely(uint32_t address) {
  if (exited_) Fault("a block may end while another reads its memory");
  const Word& word = Written(address);
  if (word.written >= published_) Fault("a remote load races with a store");
  read_remotely_ = true;
  return word.value;
}

void SharedMemory::SyncCluster(bool orders_writes) {
  read_remotely_ = false;
  if (orders_writes) published_ = ++phase_;
}

void SharedMemory::Exit() {
  if (read_remotely_) Fault("a block may end while another reads its memory");
  exited_ = true;
}

}  // namespace sparse_matmul::internal::emulation
