#include "tests/fuzz/proto_mutator.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "tests/fuzz/harness.h"

namespace sparse_matmul::internal {

std::vector<ProtoMutator::Slot> ProtoMutator::ListSlots(Message& root) {
  std::vector<Slot> slots;
  for (std::vector<Message*> pending = {&root}; !pending.empty();) {
    Message* const message = pending.back();
    pending.pop_back();
    const auto& access = *message->GetReflection();
    std::vector<const Field*> fields;
    access.ListFields(*message, &fields);
    for (const Field* field : fields) {
      const bool repeated = field->is_repeated();
      const bool nested = field->cpp_type() == Field::CPPTYPE_MESSAGE;
      int count = repeated ? access.FieldSize(*message, field) : 1;
      // Weights must not crowd out the structure.
      if (!nested) count = std::min(count, 6);
      for (int i = 0; i < count; ++i) {
        slots.push_back({message, field, i});
        if (!nested) continue;
        pending.push_back(repeated
                              ? access.MutableRepeatedMessage(message, field, i)
                              : access.MutableMessage(message, field));
      }
    }
  }
  return slots;
}

int64_t ProtoMutator::NewInteger(int64_t old) {
  // None is large yet within the limits, as such a model takes seconds.
  constexpr int64_t kEdges[] = {
      INT32_MAX, INT32_MIN, int64_t{1} << 32, int64_t{1} << 62, INT64_MAX,
      INT64_MIN, 257,       1 << 29};
  switch (Below(4)) {
    case 0:
      return kEdges[Below(std::size(kEdges))];
    case 1:
      return old ^ (1 << Below(3));
    default:
      return static_cast<int64_t>(Below(12)) - 3;
  }
}

float ProtoMutator::NewFloat() {
  using Limits = std::numeric_limits<float>;
  constexpr float kEdges[] = {0,
                              1,
                              0.5F,
                              1e-40F,
                              Limits::max(),
                              Limits::infinity(),
                              Limits::quiet_NaN()};
  return kEdges[Below(std::size(kEdges))] * (Below(2) == 0 ? 1.0F : -1.0F);
}

std::string ProtoMutator::Recall(const Field* field, const std::string& old) {
  constexpr size_t kRemembered = 256;
  std::vector<std::string>& seen = seen_[field];
  if (std::find(seen.begin(), seen.end(), old) == seen.end()) {
    (seen.size() < kRemembered ? seen.emplace_back()
                               : seen[Below(kRemembered)]) = old;
  }
  return seen[Below(seen.size())];
}

std::string ProtoMutator::NewString(const Field* field, std::string old) {
  const size_t size = old.size();
  if (field->type() != Field::TYPE_BYTES) {
    if (Below(4) != 0) return Recall(field, old);
  } else if (size >= sizeof(int64_t) && Below(2) == 0) {
    // Shapes, axes and indices are packed in bytes.
    const int64_t value = NewInteger(0);
    std::copy_n(reinterpret_cast<const char*>(&value), sizeof(value),
                &old[Below(size / sizeof(value)) * sizeof(value)]);
    return old;
  }
  old.resize(size + 8);
  old.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(old.data()), size,
                              old.size()));
  return old;
}

void ProtoMutator::Change(const Slot& slot) {
  Message* const message = slot.message;
  const Field* const field = slot.field;
  const auto& access = *message->GetReflection();
// Sets the slot to `value`, which may use `old`.
#define SM_CHANGE(Type, value)                                           \
  if (field->is_repeated()) {                                            \
    [[maybe_unused]] const auto old =                                    \
        access.GetRepeated##Type(*message, field, slot.index);           \
    access.SetRepeated##Type(message, field, slot.index, value);         \
  } else {                                                               \
    [[maybe_unused]] const auto old = access.Get##Type(*message, field); \
    access.Set##Type(message, field, value);                             \
  }                                                                      \
  break
  switch (field->cpp_type()) {
    case Field::CPPTYPE_INT32:
      SM_CHANGE(Int32, static_cast<int32_t>(NewInteger(old)));
    case Field::CPPTYPE_INT64:
      SM_CHANGE(Int64, NewInteger(old));
    case Field::CPPTYPE_FLOAT:
      SM_CHANGE(Float, NewFloat());
    case Field::CPPTYPE_STRING:
      SM_CHANGE(String, NewString(field, old));
    case Field::CPPTYPE_MESSAGE: {
      Message& child =
          field->is_repeated()
              ? *access.MutableRepeatedMessage(message, field, slot.index)
              : *access.MutableMessage(message, field);
      (void)child.ParseFromString(Recall(field, child.SerializeAsString()));
      break;
    }
    default:
      break;  // Left to mutations of the bytes.
  }
#undef SM_CHANGE
}

void ProtoMutator::Add(Message& message, const Field* field) {
  const auto& access = *message.GetReflection();
  if (!field->is_repeated()) return Change({&message, field, 0});
  const int index = access.FieldSize(message, field);
  switch (field->cpp_type()) {
    case Field::CPPTYPE_INT64:
      access.AddInt64(&message, field, 0);
      break;
    case Field::CPPTYPE_STRING:
      access.AddString(&message, field, "");
      break;
    case Field::CPPTYPE_MESSAGE:
      access.AddMessage(&message, field);
      break;
    default:
      return;
  }
  Change({&message, field, index});
}

void ProtoMutator::Remove(const Slot& slot) {
  const auto& access = *slot.message->GetReflection();
  if (!slot.field->is_repeated()) {
    return access.ClearField(slot.message, slot.field);
  }
  const int count = access.FieldSize(*slot.message, slot.field);
  for (int i = slot.index + 1; i < count; ++i) {
    access.SwapElements(slot.message, slot.field, i - 1, i);
  }
  access.RemoveLast(slot.message, slot.field);
}

void ProtoMutator::Mutate(Message& root, unsigned int seed) {
  random_.seed(seed);
  do {
    const std::vector<Slot> slots = ListSlots(root);
    if (slots.empty()) return;
    const Slot& slot = slots[Below(slots.size())];
    const auto& type = *slot.message->GetDescriptor();
    switch (Below(8)) {
      case 0:
        Remove(slot);
        break;
      case 1:
        Add(*slot.message, slot.field);
        break;
      case 2:
        Add(*slot.message,
            type.field(static_cast<int>(Below(type.field_count()))));
        break;
      default:
        Change(slot);
    }
  } while (Below(3) == 0);
}

}  // namespace sparse_matmul::internal
