// Parses the Python that TorchScript writes for a class, as far as it has no
// branches or loops.

#ifndef TOOLS_IMPORT_PYTORCH_SCRIPT_H_
#define TOOLS_IMPORT_PYTORCH_SCRIPT_H_

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "absl/strings/string_view.h"

namespace sparse_matmul::internal::pytorch {

struct Expression {
  enum class Kind : uint8_t {
    kName,
    kNumber,
    kText,
    kList,       // Or a tuple, of `parts`.
    kAttribute,  // `text` of `parts[0]`.
    kCall,       // Of `parts[0]`, on the rest.
    kIndex,      // `parts[0][parts[1]]`.
  };

  Kind kind = Kind::kName;
  absl::string_view text = {};
  std::vector<Expression> parts = {};
};

struct Statement {
  absl::string_view line;
  std::optional<Expression> target;  // None if it returns its value.
  Expression value;
};

struct Method {
  std::vector<absl::string_view> parameters;  // The first is the object.
  std::vector<absl::string_view> lines;
};

// All of it points into the source.
struct ScriptClass {
  absl::string_view source;
  std::map<absl::string_view, absl::string_view> constants;  // Without quotes.
  std::map<absl::string_view, Method> methods;
};

// Empty if `source` does not define it.
ScriptClass FindClass(absl::string_view source, absl::string_view name);

// There is none for a branch, a loop, or anything else that is not understood.
std::optional<Statement> ParseStatement(absl::string_view line);

}  // namespace sparse_matmul::internal::pytorch

#endif  // TOOLS_IMPORT_PYTORCH_SCRIPT_H_
