#include "tools/import/pytorch/chain.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/checkpoint/choose_layers.h"
#include "tools/import/checkpoint/tensor_index.h"
#include "tools/import/pytorch/known_layers.h"
#include "tools/import/pytorch/script.h"

namespace sparse_matmul::internal::pytorch {
namespace {

// What an expression stands for.
struct Thing {
  enum class Kind : uint8_t {
    kOther,   // A size, a stored state, or whatever else is not followed.
    kSignal,  // What has become of the input.
    kHidden,  // The last states of the recurrent layer that gave `signal`.
    kModule,
    kMethod,  // `text` of `module`.
    kWord,    // A literal, or a name from outside.
    kList,
  };

  Kind kind = Kind::kOther;
  std::string text = {};  // For a module, its prefix.
  const Value* module = nullptr;
  absl::string_view method = {};
  size_t signal = 0;
  std::vector<Thing> items = {};
  // Of a signal: its last axis may hold only some of the features.
  bool is_split = false;
  std::string new_axis = {};  // Of size 1, if it has just been given one.
};
using Kind = Thing::Kind;
using Things = std::vector<Thing>;

bool IsAmong(absl::string_view word, absl::string_view words) {
  return absl::c_linear_search(absl::StrSplit(words, ' '), word);
}

Thing ListOf(Things items) {
  return {Kind::kList, {}, nullptr, {}, 0, std::move(items)};
}

// NOLINTBEGIN(misc-no-recursion): `Spend` bounds the depth.
void FindSignals(const Thing& thing, std::vector<size_t>& signals) {
  if (thing.kind == Kind::kSignal) signals.push_back(thing.signal);
  for (const Thing& item : thing.items) FindSignals(item, signals);
}

bool HoldsHidden(const Thing& thing) {
  return thing.kind == Kind::kHidden ||
         absl::c_any_of(thing.items, HoldsHidden);
}

// Whether a recurrent layer that is given this state starts from zero each
// time.
bool IsFresh(const Thing& state) {
  return state.items.empty() ? state.text == "None" : IsFresh(state.items[0]);
}

int64_t SizeOf(const Thing& thing) {
  int64_t size =
      1 + static_cast<int64_t>((thing.text.size() + thing.new_axis.size()) /
                               sizeof(Thing));
  for (const Thing& item : thing.items) size += SizeOf(item);
  return size;
}

class Follower {
 public:
  Follower(Sources sources, const NamedArrays& tensors)
      : sources_(sources), tensors_(tensors) {}

  absl::StatusOr<std::vector<LayerSpec>> Follow(const Value& root) {
    heads_.push_back(kInput);
    SM_ASSIGN_OR_RETURN(
        const Thing result,
        CallModule({Kind::kMethod, "", &root, "forward"}, {{Kind::kSignal}}));
    std::vector<size_t> signals;
    FindSignals(result, signals);
    std::set<int> ends;
    for (const size_t signal : signals) ends.insert(heads_[signal]);
    // A cell's result may be returned as its state too.
    for (const size_t signal : signals) {
      for (int at = heads_[signal]; at != kInput; at = links_[at].before) {
        if (at != heads_[signal] && IsRecurrent(links_[at].layer.kind))
          ends.erase(at);
      }
    }
    std::vector<std::vector<LayerSpec>> chains;
    for (const int end : ends) {
      std::vector<LayerSpec> chain = ChainTo(end);
      const bool is_critic = absl::c_any_of(chain, [](const LayerSpec& layer) {
        return IsCritics(layer.prefix.value_or(""));
      });
      if (!is_critic || ends.size() == 1) chains.push_back(std::move(chain));
    }
    if (chains.size() != 1 || chains[0].empty())
      return Invalid("its code gives ", chains.size() > 1
                                            ? "several results"
                                            : "no chain of layers");
    return chains[0];
  }

 private:
  static constexpr int kInput = -1;

  struct Link {
    LayerSpec layer;
    int before;
  };

  struct Scope {
    const Thing& self;
    std::map<absl::string_view, Thing> names;
    absl::string_view line = {};
  };

  std::vector<LayerSpec> ChainTo(int end) const {
    std::vector<LayerSpec> chain;
    for (int at = end; at != kInput; at = links_[at].before)
      chain.push_back(links_[at].layer);
    absl::c_reverse(chain);
    return chain;
  }

  static absl::Status NoChain(absl::string_view line) {
    constexpr size_t kMostShown = 100;
    return Invalid("its code is more than a chain of layers, at",
                   Describe("", line.substr(0, kMostShown)));
  }

  absl::Status Spend(int64_t steps) {
    constexpr int kMostDepth = 200;
    steps_ += steps;
    if (steps_ <= kMaxNodes * 4 && depth_ <= kMostDepth &&
        links_.size() <= kMaxImportPorts)
      return absl::OkStatus();
    return Invalid("its code is too long to follow");
  }

  const ScriptClass& CodeOf(const Value& module) {
    const auto [found, is_new] = classes_.try_emplace(module.text);
    if (is_new)
      found->second =
          FindClass(sources_(module.text.substr(0, module.text.rfind('.'))),
                    LastName(module.text));
    return found->second;
  }

  // Whether the first argument is a signal, and no other holds one.
  static bool TakesOneSignal(const Things& arguments) {
    std::vector<size_t> signals;
    for (const Thing& argument : arguments) FindSignals(argument, signals);
    return signals.size() == 1 && arguments[0].kind == Kind::kSignal;
  }

  absl::StatusOr<Thing> AddLayer(LayerSpec layer, Thing x,
                                 bool in_place = false) {
    if (layer.kind == LayerKind::kIdentity) return x;
    // A layer with tensors only fits all of the features.
    if (layer.prefix.has_value() && layer.kind != LayerKind::kPRelu)
      x.is_split = false;
    if (x.is_split && (layer.kind >= LayerKind::kSoftmax ||
                       layer.kind == LayerKind::kLayerNorm ||
                       layer.kind == LayerKind::kRmsNorm))
      return Invalid("its code may normalise a part of the features at a time");
    if (layer.kind >= LayerKind::kSoftmax) {
      // After a recurrent layer, axis 1 may still be time.
      const float axis = std::exchange(layer.number, std::nullopt).value_or(0);
      if (axis != -1 && axis < (in_sequence_ ? 2 : 1))
        return Invalid("its softmax may not be over the last axis");
    }
    links_.push_back({std::move(layer), heads_[x.signal]});
    if (!in_place) {
      x.signal = heads_.size();
      heads_.push_back(kInput);
    }
    heads_[x.signal] = static_cast<int>(links_.size()) - 1;
    return x;
  }

  absl::StatusOr<Thing> CallModule(const Thing& callee, Things arguments) {
    const Value& module = *callee.module;
    const ScriptClass& code = CodeOf(module);
    std::optional<LayerSpec> layer = LayerOfModule(module, code);
    const bool recurs = layer.has_value() && IsRecurrent(layer->kind);
    // A trace returns only what it used, in any order.
    const bool is_traced = !code.methods.empty() && code.constants.empty();
    if (!layer.has_value() || (recurs && is_traced)) {
      return code.methods.empty()
                 ? CallSequential(callee, std::move(arguments))
                 : CallMethod(callee, code, std::move(arguments));
    }
    if (!absl::StartsWith(callee.method, "forward")) return Thing();
    if (!TakesOneSignal(arguments))
      return Invalid(Describe("its layer", callee.text),
                     " does not take just the last one's result");
    if (layer->prefix.has_value()) layer->prefix = callee.text;
    const absl::string_view name = LastName(module.text);
    const bool is_cell = absl::EndsWith(name, "Cell");
    if (recurs) {
      const auto order = code.constants.find("batch_first");
      SM_RETURN_IF_ERROR(
          CheckState(callee.text, arguments, is_cell,
                     order != code.constants.end() && order->second == "True"));
    }
    SM_ASSIGN_OR_RETURN(Thing y, AddLayer(*std::move(layer), arguments[0]));
    if (!recurs || IsAmong(name, "GRUCell RNNCell")) return y;
    in_sequence_ = !is_cell;
    const Thing hidden = is_cell ? Thing() : HiddenOf(y);
    return ListOf({std::move(y),
                   name == "LSTM" ? ListOf({hidden, LostHidden()}) : hidden});
  }

  static Thing HiddenOf(const Thing& y) {
    return {Kind::kHidden, {}, nullptr, {}, y.signal};
  }

  // One in which the last layer's result can no longer be found.
  static Thing LostHidden() { return {Kind::kHidden, "lost"}; }

  // A stream carries each layer's own state from step to step.
  static absl::Status CheckState(const std::string& layer,
                                 const Things& arguments, bool is_cell,
                                 bool batch_first) {
    if (absl::c_any_of(arguments, HoldsHidden))
      return Invalid(Describe("its layer", layer),
                     " starts from another's state");
    const bool takes_one_step =
        is_cell || arguments[0].new_axis == (batch_first ? "1" : "0");
    if (takes_one_step && (arguments.size() < 2 || IsFresh(arguments[1])))
      return Invalid(Describe("its layer", layer),
                     " starts afresh at each step, where a stream's remembers");
    return absl::OkStatus();
  }

  absl::StatusOr<Thing> CallSequential(const Thing& callee, Things arguments) {
    const Value* modules = callee.module->Find("_modules");
    if (!IsStandard(*callee.module) ||
        LastName(callee.module->text) != "Sequential" || modules == nullptr)
      return Invalid("the file does not say what its ",
                     Describe("class", LastName(callee.module->text)),
                     " computes");
    ++depth_;
    for (const auto& [key, module] : modules->members) {
      SM_RETURN_IF_ERROR(Spend(1 + static_cast<int64_t>(key->text.size())));
      SM_ASSIGN_OR_RETURN(
          Thing y, CallModule({Kind::kMethod, JoinName(callee.text, key->text),
                               module, "forward"},
                              arguments));
      arguments = {std::move(y)};
    }
    --depth_;
    return ListOrOne(std::move(arguments));
  }

  static Thing ListOrOne(Things things) {
    return things.size() == 1 ? std::move(things[0])
                              : ListOf(std::move(things));
  }

  absl::StatusOr<Thing> CallMethod(const Thing& callee, const ScriptClass& code,
                                   Things arguments) {
    const auto method = code.methods.find(callee.method);
    if (method == code.methods.end())
      return Invalid("its code has no ", Describe("method", callee.method));
    const Thing self{Kind::kModule, callee.text, callee.module};
    arguments.insert(arguments.begin(), self);
    arguments.resize(method->second.parameters.size());
    SM_RETURN_IF_ERROR(Spend(static_cast<int64_t>(arguments.size())));
    Scope scope{self, {}};
    for (size_t i = 0; i < arguments.size(); ++i)
      scope.names[method->second.parameters[i]] = std::move(arguments[i]);
    for (const absl::string_view line : method->second.lines) {
      scope.line = line;
      const std::optional<Statement> statement = ParseStatement(line);
      if (!statement.has_value()) return NoChain(line);
      SM_ASSIGN_OR_RETURN(Thing value, Evaluate(statement->value, scope));
      if (!statement->target.has_value()) return value;
      SM_RETURN_IF_ERROR(Assign(*statement->target, std::move(value), scope));
    }
    return Thing();
  }

  // What goes to an attribute can only be read back as a state.
  static absl::Status Assign(const Expression& target, Thing value,
                             Scope& scope) {
    if (target.kind == Expression::Kind::kName) {
      scope.names[target.text] = std::move(value);
      return absl::OkStatus();
    }
    if (target.kind != Expression::Kind::kList) return absl::OkStatus();
    if (value.kind == Kind::kSignal) return NoChain(scope.line);
    value.items.resize(target.parts.size());
    for (size_t i = 0; i < value.items.size(); ++i)
      SM_RETURN_IF_ERROR(
          Assign(target.parts[i], std::move(value.items[i]), scope));
    return absl::OkStatus();
  }

  absl::StatusOr<Thing> Evaluate(const Expression& expression,
                                 const Scope& scope) {
    ++depth_;
    SM_RETURN_IF_ERROR(Spend(1));
    Things parts;
    for (const Expression& part : expression.parts) {
      SM_ASSIGN_OR_RETURN(parts.emplace_back(), Evaluate(part, scope));
    }
    SM_ASSIGN_OR_RETURN(Thing result,
                        Join(expression, std::move(parts), scope));
    --depth_;
    SM_RETURN_IF_ERROR(Spend(SizeOf(result)));
    return result;
  }

  absl::StatusOr<Thing> Join(const Expression& expression, Things parts,
                             const Scope& scope) {
    switch (expression.kind) {
      case Expression::Kind::kName:
        if (scope.names.count(expression.text) != 0)
          return scope.names.at(expression.text);
        break;
      case Expression::Kind::kList:
        return ListOf(std::move(parts));
      case Expression::Kind::kAttribute:
        return AttributeOf(parts[0], expression.text, scope);
      case Expression::Kind::kIndex: {
        size_t index = 0;
        if (parts[0].kind == Kind::kOther) return Thing();
        if (!absl::SimpleAtoi(parts[1].text, &index) ||
            index >= parts[0].items.size())
          return NoChain(scope.line);
        return parts[0].items[index];
      }
      case Expression::Kind::kCall: {
        const Thing callee = std::move(parts[0]);
        parts.erase(parts.begin());
        if (callee.kind == Kind::kMethod)
          return CallModule(callee, std::move(parts));
        return CallFunction(LastName(callee.text), std::move(parts), scope);
      }
      default:
        break;
    }
    return Thing{Kind::kWord, std::string(expression.text)};
  }

  absl::StatusOr<Thing> AttributeOf(const Thing& object, absl::string_view name,
                                    const Scope& scope) {
    if (object.kind == Kind::kWord && object.text != "CONSTANTS")
      return Thing{Kind::kWord, absl::StrCat(object.text, ".", name)};
    if (object.kind != Kind::kModule) return NoChain(scope.line);
    const Value* value = object.module->Find(name);
    const std::string prefix = JoinName(object.text, name);
    if (value == nullptr) {
      const auto& methods = CodeOf(*object.module).methods;
      if (methods.count(name) == 0) return NoChain(scope.line);
      return Thing{Kind::kMethod, object.text, object.module,
                   methods.find(name)->first};
    }
    if (value->state != nullptr) return Thing{Kind::kModule, prefix, value};
    // Outside a layer, a tensor can only be a state that starts at zero.
    if (const auto tensor = tensors_.find(prefix);
        tensor != tensors_.end() && !IsStandard(*object.module) &&
        absl::c_any_of(tensor->second.array.values,
                       [](float x) { return x != 0; }))
      return Invalid("its code reads ", Describe("tensor", prefix),
                     " outside a layer");
    return Thing();
  }

  absl::StatusOr<Thing> CallFunction(absl::string_view given, Things arguments,
                                     const Scope& scope) {
    const absl::string_view name = absl::StripSuffix(given, "_");
    if (name == "getattr" && arguments.size() == 2)
      return AttributeOf(arguments[0], arguments[1].text, scope);
    if (IsAmong(name,
                "NumToTensor _weight_norm copy device dim dtype int size"))
      return Thing();
    if (IsAmong(name, "new_zeros zeros zeros_like"))
      return Thing{Kind::kWord, "None"};  // As a state, they are the same.
    const bool rearranges =
        IsAmong(name,
                "clone contiguous detach flatten permute reshape squeeze to "
                "transpose unsqueeze view");
    std::vector<size_t> signals;
    FindSignals(ListOf(arguments), signals);
    std::vector<absl::string_view> settings;
    for (size_t i = 1; i < arguments.size(); ++i)
      settings.emplace_back(arguments[i].text);
    if (signals.empty() && !arguments.empty() &&
        (rearranges || IsAmong(name, "expand repeat select slice")))
      return RearrangeState(name, std::move(arguments[0]), settings);
    if (!TakesOneSignal(arguments)) return NoChain(scope.line);
    if (name == "slice" && KeepsAll(settings)) return arguments[0];
    if (rearranges) return Rearrange(name, arguments, scope);
    if (name == "select" && in_sequence_ && settings.size() == 2 &&
        IsAmong(settings[0], "0 1") && settings[1] == "-1") {
      in_sequence_ = false;
      arguments[0].new_axis.clear();
      return arguments[0];
    }
    if (IsAmong(name,
                "gru gru_cell lstm lstm_cell rnn_relu rnn_relu_cell rnn_tanh "
                "rnn_tanh_cell"))
      return CallTracedCell(name, arguments, scope);
    const std::optional<LayerSpec> layer = LayerOfCall(name, settings);
    if (!layer.has_value()) return NoChain(scope.line);
    // An activation's only flag is `inplace`.
    return AddLayer(*layer, arguments[0],
                    name != given || absl::c_linear_search(settings, "True"));
  }

  Thing RearrangeState(absl::string_view function, Thing state,
                       const std::vector<absl::string_view>& settings) {
    if (state.kind != Kind::kHidden) return IsFresh(state) ? state : Thing();
    if (function != "select" || !state.text.empty() ||
        settings != std::vector<absl::string_view>{"0", "-1"})
      return LostHidden();
    in_sequence_ = false;
    state.kind = Kind::kSignal;
    return state;
  }

  // In a step, every axis but the features' has size 1. So these move nothing,
  // unless the features have been spread over several.
  static absl::StatusOr<Thing> Rearrange(absl::string_view function,
                                         const Things& arguments,
                                         const Scope& scope) {
    Thing x = arguments[0];
    std::vector<int> numbers;  // Those that are written out.
    for (size_t i = 1; i < arguments.size(); ++i) {
      const Things alone = {arguments[i]};
      for (const Thing& item :
           arguments[i].kind == Kind::kList ? arguments[i].items : alone) {
        if (int number = 0; absl::SimpleAtoi(item.text, &number))
          numbers.push_back(number);
      }
    }
    constexpr int kFloat = 6;
    constexpr int kDouble = 7;
    if (function == "to" && !numbers.empty() && numbers[0] != kFloat &&
        numbers[0] != kDouble)
      return NoChain(scope.line);
    if (IsAmong(function, "permute transpose")) {
      using Axes = std::vector<int>;
      const bool swaps_batch_and_time =
          function == "permute"
              ? numbers == Axes{1, 0, 2}
              : numbers == Axes{0, 1} || numbers == Axes{1, 0};
      if (x.is_split || !swaps_batch_and_time) return NoChain(scope.line);
    }
    if (IsAmong(function, "reshape view")) {
      const bool ends_with_rest = !arguments.back().items.empty() &&
                                  arguments.back().items.back().text == "-1";
      x.is_split = x.is_split || !ends_with_rest ||
                   absl::c_any_of(numbers, [](int size) { return size > 1; });
    }
    if (!IsAmong(function, "clone contiguous detach to"))
      x.new_axis = function == "unsqueeze" ? arguments.back().text : "";
    return x;
  }

  // They are the axis, the start, the end and the step.
  static bool KeepsAll(const std::vector<absl::string_view>& settings) {
    constexpr absl::string_view kWhole[] = {"None 0",
                                            "None 9223372036854775807", "1"};
    for (size_t i = 1; i < settings.size(); ++i) {
      if (i > std::size(kWhole) || !IsAmong(settings[i], kWhole[i - 1]))
        return false;
    }
    return true;
  }

  absl::StatusOr<Thing> CallTracedCell(absl::string_view function,
                                       const Things& arguments,
                                       const Scope& scope) {
    std::optional<LayerSpec> layer =
        LayerOfModule(*scope.self.module, CodeOf(*scope.self.module));
    if (!layer.has_value() || !IsRecurrent(layer->kind))
      return NoChain(scope.line);
    layer->prefix = scope.self.text;
    in_sequence_ = !absl::EndsWith(function, "_cell");
    SM_RETURN_IF_ERROR(
        CheckState(scope.self.text, arguments, !in_sequence_,
                   /*batch_first=*/arguments.back().text == "True"));
    SM_ASSIGN_OR_RETURN(Thing y, AddLayer(*std::move(layer), arguments[0]));
    if (in_sequence_) return ListOf({y, HiddenOf(y), LostHidden()});
    return function == "lstm_cell" ? ListOf({std::move(y), {}}) : y;
  }

  Sources sources_;
  const NamedArrays& tensors_;
  std::map<absl::string_view, ScriptClass> classes_;
  std::vector<Link> links_;
  std::vector<int> heads_;  // The last link of each signal.
  bool in_sequence_ = false;
  int64_t steps_ = 0;
  int depth_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

absl::StatusOr<std::vector<LayerSpec>> FindChain(const Value& root,
                                                 Sources sources,
                                                 const NamedArrays& tensors) {
  if (root.kind != Value::Kind::kCall || root.Find("training") == nullptr)
    return std::vector<LayerSpec>();
  return Follower(sources, tensors).Follow(root);
}

}  // namespace sparse_matmul::internal::pytorch
