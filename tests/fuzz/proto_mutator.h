// Mutates protobuf messages field by field. Mutating their bytes mostly breaks
// the nested lengths, and then tests nothing but protobuf's parser.

#ifndef TESTS_FUZZ_PROTO_MUTATOR_H_
#define TESTS_FUZZ_PROTO_MUTATOR_H_

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "google/protobuf/message.h"

namespace sparse_matmul::internal {

class ProtoMutator {
 public:
  // Changes, adds or removes a few fields, at any depth.
  void Mutate(google::protobuf::Message& root, unsigned int seed);

 private:
  using Message = google::protobuf::Message;
  using Field = google::protobuf::FieldDescriptor;

  struct Slot {
    Message* message;
    const Field* field;
    int index;  // Ignored unless the field is repeated.
  };

  static std::vector<Slot> ListSlots(Message& root);
  size_t Below(size_t count) { return random_() % count; }
  int64_t NewInteger(int64_t old);
  float NewFloat();
  // Remembers `old`, and returns a value that `field` has had in some message.
  std::string Recall(const Field* field, const std::string& old);
  std::string NewString(const Field* field, std::string old);
  void Change(const Slot& slot);
  void Add(Message& message, const Field* field);
  static void Remove(const Slot& slot);

  std::minstd_rand random_;
  std::map<const Field*, std::vector<std::string>> seen_;
};

}  // namespace sparse_matmul::internal

#endif  // TESTS_FUZZ_PROTO_MUTATOR_H_
