#include "tools/import/pytorch/pickle.h"

#include <cstddef>
#include <map>

#include "absl/base/casts.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal::pytorch {
namespace {

using Kind = Value::Kind;

enum class Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kPop = '0',
  kPopToMark = '1',
  kBytes32 = 'B',
  kBytes8 = 'C',
  kFloat = 'G',
  kInt32 = 'J',
  kUint8 = 'K',
  kUint16 = 'M',
  kNone = 'N',
  kPersistentId = 'Q',
  kReduce = 'R',
  kString32 = 'T',
  kString8 = 'U',
  kUnicode32 = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kGet8 = 'h',
  kGet32 = 'j',
  kPut8 = 'q',
  kPut32 = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProtocol = 0x80,
  kNewObject = 0x81,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kTrue = 0x88,
  kFalse = 0x89,
  kLong8 = 0x8A,
  kUnicode8 = 0x8C,
  kUnicode64 = 0x8D,
  kBytes64 = 0x8E,
  kEmptySet = 0x8F,
  kAddItems = 0x90,
  kFrozenSet = 0x91,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
  kByteArray = 0x96,
};

}  // namespace

const Value* Value::Find(absl::string_view key) const {
  for (const auto& [name, value] : (state != nullptr ? state : this)->members) {
    if (name->kind == Kind::kText && name->text == key) return value;
  }
  return nullptr;
}

// After a fault, each step goes on harmlessly until the loop sees it.
class Pickles::Machine {
 public:
  Machine(Pickles& owner, absl::string_view& bytes)
      : owner_(owner), bytes_(bytes) {}

  absl::StatusOr<const Value*> Run() {
    for (int64_t steps = 0; status_.ok(); ++steps) {
      if (steps > 2 * kMaxDescriptionValues ||
          owner_.values_.size() > kMaxDescriptionValues)
        return TooLarge();
      const auto opcode = static_cast<Opcode>(Unsigned(1));
      if (opcode == Opcode::kStop) {
        const Value* result = Pop();
        SM_RETURN_IF_ERROR(status_);
        return result;
      }
      if (!PushLiteral(opcode) && !Combine(opcode) && !Rearrange(opcode))
        Fail(absl::StrCat("opcode ", static_cast<int>(opcode),
                          " is not supported"));
    }
    return status_;
  }

 private:
  static absl::Status TooLarge() {
    return Invalid("its pickle is past the limit of ", kMaxDescriptionValues,
                   " values");
  }

  void Fail(absl::string_view cause) {
    status_.Update(absl::DataLossError(
        absl::StrCat("truncated or corrupt pickle: ", cause)));
  }

  absl::string_view Take(uint64_t count) {
    if (count > bytes_.size()) Fail("it ends too soon");
    const absl::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(taken.size());
    return taken;
  }

  uint64_t Unsigned(int size, bool big_endian = false) {
    const absl::string_view taken = Take(size);
    uint64_t number = 0;
    for (size_t i = 0; i < taken.size(); ++i)
      number = number << 8 | static_cast<uint8_t>(
                                 taken[big_endian ? i : taken.size() - 1 - i]);
    return number;
  }

  double Signed(uint64_t size) {
    const absl::string_view taken = Take(size);
    double number = 0;
    for (auto byte = taken.rbegin(); byte != taken.rend(); ++byte) {
      const int digit = static_cast<uint8_t>(*byte);
      number = number * 256 +
               (byte == taken.rbegin() && digit > 127 ? digit - 256 : digit);
    }
    return number;
  }

  absl::string_view Line() {
    const absl::string_view line = Take(bytes_.find('\n'));
    Take(1);
    return line;
  }

  Value* Make(Value value) {
    return &owner_.values_.emplace_back(std::move(value));
  }
  bool Push(Value value) {
    stack_.push_back(Make(std::move(value)));
    return true;
  }

  Value* Top() {
    if (stack_.size() > (marks_.empty() ? 0 : marks_.back()))
      return stack_.back();
    Fail("its stack is empty");
    Push({});
    return stack_.back();
  }

  Value* Pop() {
    Value* const value = Top();
    stack_.pop_back();
    return value;
  }

  std::vector<Value*> PopSome(size_t count) {
    std::vector<Value*> items(count);
    while (count > 0) items[--count] = Pop();
    return items;
  }

  std::vector<Value*> PopToMark() {
    if (marks_.empty()) {
      Fail("a mark is missing");
      return {};
    }
    std::vector<Value*> items = PopSome(stack_.size() - marks_.back());
    marks_.pop_back();
    return items;
  }

  bool PushGlobal(absl::string_view module, absl::string_view name) {
    if (module.size() + name.size() > kMaxTensorName ||
        owner_.names_.size() > kMaxNamedArrays)
      Fail("it names too many classes, or too long a one");
    return Push({Kind::kGlobal, 0,
                 owner_.names_.emplace_back(absl::StrCat(module, ".", name))});
  }

  bool PushCall(const Value& callee, const std::vector<Value*>& arguments) {
    // Python 2 gives its pairs at once. They are moved, as they may be shared.
    if (callee.text == "collections.OrderedDict" && arguments.size() == 1) {
      Value dict{Kind::kDict};
      for (const Value* pair : std::exchange(arguments[0]->items, {})) {
        if (pair->items.size() != 2) return false;
        dict.members.emplace_back(pair->items[0], pair->items[1]);
      }
      return Push(std::move(dict));
    }
    // So that calls which share their arguments cannot multiply them.
    constexpr size_t kMostArguments = 16;
    return Push({Kind::kCall, 0,
                 callee.kind == Kind::kGlobal ? callee.text : "",
                 arguments.size() > kMostArguments ? std::vector<Value*>()
                                                   : arguments});
  }

  bool Append(const std::vector<Value*>& items) {
    std::vector<Value*>& all = Top()->items;
    all.insert(all.end(), items.begin(), items.end());
    return true;
  }

  bool SetItems(const std::vector<Value*>& items) {
    Value* const dict = Top();
    for (size_t i = 0; i + 1 < items.size(); i += 2)
      dict->members.emplace_back(items[i], items[i + 1]);
    return true;
  }

  bool Recall(uint64_t key) {
    if (memo_.count(key) == 0) Fail("it refers to a value that it lacks");
    stack_.push_back(status_.ok() ? memo_[key] : Make({}));
    return true;
  }

  bool Remember(uint64_t key) {
    memo_[key] = Top();
    return true;
  }

  // Each of these returns whether the opcode is one of its own.
  bool PushLiteral(Opcode opcode) {
    const auto number = [&](auto value) {
      return Push({Kind::kNumber, static_cast<double>(value)});
    };
    const auto text = [&](int size) {
      return Push({Kind::kText, 0, Take(Unsigned(size))});
    };
    switch (opcode) {
      case Opcode::kNone:
        return Push({});
      case Opcode::kTrue:
        return number(1);
      case Opcode::kFalse:
        return number(0);
      case Opcode::kUint8:
        return number(Unsigned(1));
      case Opcode::kUint16:
        return number(Unsigned(2));
      case Opcode::kInt32:
        return number(Signed(4));
      case Opcode::kLong8:
        return number(Signed(Unsigned(1)));
      case Opcode::kFloat:
        return number(absl::bit_cast<double>(Unsigned(8, /*big_endian=*/true)));
      case Opcode::kBytes8:
      case Opcode::kString8:
      case Opcode::kUnicode8:
        return text(1);
      case Opcode::kBytes32:
      case Opcode::kString32:
      case Opcode::kUnicode32:
        return text(4);
      case Opcode::kBytes64:
      case Opcode::kByteArray:
      case Opcode::kUnicode64:
        return text(8);
      case Opcode::kEmptyTuple:
      case Opcode::kEmptyList:
      case Opcode::kEmptySet:
        return Push({Kind::kList});
      case Opcode::kEmptyDict:
        return Push({Kind::kDict});
      case Opcode::kGlobal: {
        const absl::string_view module = Line();
        return PushGlobal(module, Line());
      }
      default:
        return false;
    }
  }

  bool Combine(Opcode opcode) {
    const auto list = [&](std::vector<Value*> items) {
      return Push({Kind::kList, 0, {}, std::move(items)});
    };
    switch (opcode) {
      case Opcode::kTuple1:
        return list(PopSome(1));
      case Opcode::kTuple2:
        return list(PopSome(2));
      case Opcode::kTuple3:
        return list(PopSome(3));
      case Opcode::kTuple:
      case Opcode::kFrozenSet:
        return list(PopToMark());
      case Opcode::kAppend:
        return Append(PopSome(1));
      case Opcode::kAppends:
      case Opcode::kAddItems:
        return Append(PopToMark());
      case Opcode::kSetItem:
        return SetItems(PopSome(2));
      case Opcode::kSetItems:
        return SetItems(PopToMark());
      case Opcode::kPersistentId:
        return Push({Kind::kExternal, 0, {}, PopSome(1)});
      case Opcode::kStackGlobal: {
        const std::vector<Value*> names = PopSome(2);
        return PushGlobal(names[0]->text, names[1]->text);
      }
      case Opcode::kReduce:
      case Opcode::kNewObject: {
        const std::vector<Value*> call = PopSome(2);
        return PushCall(*call[0], call[1]->items);
      }
      case Opcode::kBuild: {
        const Value* state = Pop();
        // A state dict's own is only a record of versions.
        if (Value* object = Top(); object->members.empty())
          object->state = state;
        return true;
      }
      default:
        return false;
    }
  }

  bool Rearrange(Opcode opcode) {
    switch (opcode) {
      case Opcode::kGet8:
        return Recall(Unsigned(1));
      case Opcode::kGet32:
        return Recall(Unsigned(4));
      case Opcode::kPut8:
        return Remember(Unsigned(1));
      case Opcode::kPut32:
        return Remember(Unsigned(4));
      case Opcode::kMemoize:
        return Remember(memo_.size());
      case Opcode::kMark:
        marks_.push_back(stack_.size());
        return true;
      case Opcode::kPop:
        Pop();
        return true;
      case Opcode::kPopToMark:
        PopToMark();
        return true;
      case Opcode::kProtocol:
        Take(1);
        return true;
      case Opcode::kFrame:
        Take(8);
        return true;
      default:
        return false;
    }
  }

  Pickles& owner_;
  absl::string_view& bytes_;
  absl::Status status_;
  std::vector<Value*> stack_;
  std::vector<size_t> marks_;
  std::map<uint64_t, Value*> memo_;
};

absl::StatusOr<const Value*> Pickles::Read(absl::string_view& bytes) {
  return Machine(*this, bytes).Run();
}

}  // namespace sparse_matmul::internal::pytorch
