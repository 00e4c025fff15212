// What the expressions in a module's code stand for, and what rearranging does
// to them.

#ifndef TOOLS_IMPORT_PYTORCH_THINGS_H_
#define TOOLS_IMPORT_PYTORCH_THINGS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "tools/import/pytorch/pickle.h"

namespace sparse_matmul::internal::pytorch {

struct Thing {
  enum class Kind : uint8_t {
    kOther,   // A size, a further argument, or whatever else is not followed.
    kSignal,  // What has become of the input.
    kHidden,  // The last hidden states of the layer that gave `signal`.
    kCell,    // The same for an LSTM's cells.
    kStored,  // An attribute that is no module, or a part of one.
    kModule,
    kMethod,  // `text` of `module`.
    kWord,    // A literal, or a name from outside.
    kList,
  };

  Kind kind = Kind::kOther;
  std::string text = {};  // For a module or an attribute, where it is.
  const Value* module = nullptr;
  absl::string_view method = {};
  size_t signal = 0;
  std::vector<Thing> items = {};
  // Its last axis may not be the whole of the features.
  bool is_split = false;
  // Whether each of a signal's first two axes is known to have size 1.
  bool is_single[2] = {};
};
using Things = std::vector<Thing>;

Thing ListOf(Things items);

// Zeros, which as a state are the same as None.
Thing Zeros();
bool IsZeros(const Thing& thing);

// Of a tuple.
Thing PartOf(const Thing& whole, size_t index);

// All that is in it, with lists taken apart.
std::vector<const Thing*> Leaves(const Things& things);

// Its memory, in Things.
int64_t SizeOf(const Thing& thing);

// Whether the function at most moves or picks the elements of a tensor.
bool Rearranges(absl::string_view function);

// What such a function gives. There is none if a chain would differ from it.
std::optional<Thing> Rearrange(absl::string_view function,
                               const Things& arguments);

}  // namespace sparse_matmul::internal::pytorch

#endif  // TOOLS_IMPORT_PYTORCH_THINGS_H_
