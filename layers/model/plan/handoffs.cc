#include "layers/model/plan/handoffs.h"

#include <algorithm>
#include <iterator>

namespace sparse_matmul::internal {

void Handoffs::Write(Placed buffer, const Sharing& sharing) {
  buffers_[buffer.at.offset] = {buffer.size, &sharing, epoch_ + 1};
}

Handoffs::Missing Handoffs::Find(int worker,
                                 const std::vector<Placed>& reads) const {
  Missing missing;
  for (const Placed read : reads) {
    const auto after = buffers_.upper_bound(read.at.offset);
    if (read.at.space != Space::kShared || after == buffers_.begin()) continue;
    const auto& [offset, buffer] = *std::prev(after);
    if (read.at.offset >= offset + buffer.size) continue;
    const auto first = static_cast<int>(read.at.offset - offset);
    const std::vector<int>& points = buffer.sharing->points;
    const bool interleaved = points.back() < buffer.size;
    for (int peer = 0; peer + 1 < static_cast<int>(points.size()); ++peer) {
      const Range part = {std::max(points[peer] - first, 0),
                          std::min(points[peer + 1] - first, read.size)};
      const bool needed =
          interleaved ? points[peer] < points[peer + 1] : part.size() > 0;
      if (!needed || peer == worker || Seen(worker, peer) >= buffer.epoch)
        continue;
      missing.peers.push_back(peer);
      if (!interleaved) missing.parts.push_back(read.Part(part));
      missing.unpublished |= buffer.epoch > epoch_;
    }
    if (interleaved) missing.parts.push_back(read);
  }
  std::vector<int>& peers = missing.peers;
  std::sort(peers.begin(), peers.end());
  peers.erase(std::unique(peers.begin(), peers.end()), peers.end());
  return missing;
}

void Handoffs::Wait(int worker, const std::vector<int>& peers) {
  for (const int peer : peers) seen_[{worker, peer}] = epoch_;
}

int Handoffs::Seen(int worker, int peer) const {
  const auto found = seen_.find({worker, peer});
  return found == seen_.end() ? 0 : found->second;
}

}  // namespace sparse_matmul::internal
