// Reads Python's pickles as data. A call is recorded, and never made.

#ifndef TOOLS_IMPORT_PYTORCH_PICKLE_H_
#define TOOLS_IMPORT_PYTORCH_PICKLE_H_

#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sparse_matmul::internal::pytorch {

struct Value {
  enum class Kind : uint8_t {
    kNone,
    kNumber,  // Or a boolean.
    kText,    // Or bytes.
    kList,    // Or a tuple or a set.
    kDict,
    kGlobal,    // `text` is "module.name".
    kCall,      // Of the global `text`, on `items`. It may have `members` too.
    kExternal,  // A persistent id, which is `items`.
  };

  // Of a dict, or of what an object was built with. Null if there is none.
  const Value* Find(absl::string_view key) const;

  Kind kind = Kind::kNone;
  double number = 0;
  absl::string_view text = {};
  // Values may be shared, and may hold themselves.
  std::vector<Value*> items = {};
  std::vector<std::pair<Value*, Value*>> members = {};
  const Value* state = nullptr;
};

// Owns the values of any number of pickles.
class Pickles {
 public:
  // Removes a pickle of protocol 2 to 5 from the start of `bytes`, which must
  // outlive the result.
  absl::StatusOr<const Value*> Read(absl::string_view& bytes);

  const std::deque<Value>& values() const { return values_; }

 private:
  class Machine;

  std::deque<Value> values_;
  std::deque<std::string> names_;
};

}  // namespace sparse_matmul::internal::pytorch

#endif  // TOOLS_IMPORT_PYTORCH_PICKLE_H_
