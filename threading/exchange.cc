#include "threading/exchange.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "threading/prefetch.h"
#include "threading/private_pages.h"

namespace sparse_matmul::internal {

Exchange::Exchange(const std::vector<Role>& roles)
    : lock_(static_cast<int>(roles.size())), workers_(roles.size()) {
  const auto count = static_cast<int>(roles.size());
  size_t largest_part = 0;
  size_t whole = 0;
  for (const auto& [makes, needs] : roles) {
    largest_part = std::max(largest_part, makes.end - makes.begin);
    whole = std::max(whole, makes.end);
  }
  for (const size_t bytes : {largest_part, largest_part, whole})
    memory_.push_back(PrivatePages(count, (bytes + 3) / sizeof(float)));
  const auto at = [&](int array, int worker) {
    return reinterpret_cast<char*>(memory_[array].values<float>(worker).data());
  };
  const auto parcel = [&](int maker, Bytes wanted) -> Parcel {
    const Bytes made = roles[maker].makes;
    const size_t begin = std::clamp(wanted.begin, made.begin, made.end);
    const size_t end = std::clamp(wanted.end, begin, made.end);
    const size_t skip = begin - made.begin;
    return {begin, end - begin, {at(0, maker) + skip, at(1, maker) + skip}};
  };
  for (int worker = 0; worker < count; ++worker) {
    Worker& self = workers_[worker];
    self.copy = at(2, worker);
    self.own = parcel(worker, roles[worker].makes);
    for (int peer = 0; peer < count; ++peer) {
      const Parcel theirs = parcel(peer, roles[worker].needs);
      if (peer != worker && theirs.size > 0) self.incoming.push_back(theirs);
    }
  }
}

const char* Exchange::Post(int worker, const void* vector) {
  const Worker& self = workers_[worker];
  const Parcel& own = self.own;
  if (own.size == 0) {
    lock_.Produce(worker);
    return self.copy;
  }
  const char* const part = static_cast<const char*>(vector) + own.offset;
  // This comes first, because later stores queue behind the announcement.
  std::memcpy(self.copy + own.offset, part, own.size);
  std::memcpy(own.outboxes[1 - Turn(worker)], part, own.size);
  lock_.Produce(worker);
  return self.copy;
}

void Exchange::Await(int worker) {
  lock_.Consume(worker);
  for (const Parcel& parcel : workers_[worker].incoming)
    PrefetchToRead(parcel.outboxes[Turn(worker)], parcel.size);
}

void Exchange::Collect(int worker) {
  const Worker& self = workers_[worker];
  const size_t turn = Turn(worker);
  for (const Parcel& parcel : self.incoming)
    std::memcpy(self.copy + parcel.offset, parcel.outboxes[turn], parcel.size);
  // Peers still hold the lines of the next outbox, from the last round.
  PrefetchToWrite(self.own.outboxes[1 - turn], self.own.size);
}

}  // namespace sparse_matmul::internal
