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
#include "absl/strings/strip.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/checkpoint/choose_layers.h"
#include "tools/import/checkpoint/tensor_index.h"
#include "tools/import/pytorch/feedback.h"
#include "tools/import/pytorch/known_layers.h"
#include "tools/import/pytorch/script.h"
#include "tools/import/pytorch/things.h"

namespace sparse_matmul::internal::pytorch {
namespace {

using Kind = Thing::Kind;

// NOLINTBEGIN(misc-no-recursion): `Spend` bounds the depth.
class Follower {
 public:
  Follower(Sources sources, const NamedArrays& tensors)
      : sources_(sources), tensors_(tensors) {}

  absl::StatusOr<std::vector<LayerSpec>> Follow(const Value& root) {
    heads_.push_back(kInput);
    SM_ASSIGN_OR_RETURN(
        const Thing result,
        CallModule({Kind::kMethod, "", &root, "forward"}, {{Kind::kSignal}}));
    const Things results = {result};
    std::set<int> ends;
    for (const Thing* leaf : Leaves(results)) {
      feedback_.Return(StateIn(*leaf));
      if (leaf->kind == Kind::kSignal) ends.insert(heads_[leaf->signal]);
    }
    SM_RETURN_IF_ERROR(feedback_.Check());
    // A cell's result may be returned as its state too.
    for (const int end : std::set(ends)) {
      for (int at = end; at != kInput; at = links_[at].before) {
        if (at != end && links_[at].is_cell) ends.erase(at);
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
    bool is_cell = false;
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
    return CountSignals(arguments) == 1 && arguments[0].kind == Kind::kSignal;
  }

  static int64_t CountSignals(const Things& things) {
    return absl::c_count_if(Leaves(things), [](const Thing* leaf) {
      return leaf->kind == Kind::kSignal;
    });
  }

  Feedback::State StateIn(const Thing& thing) const {
    const bool is_computed = thing.kind == Kind::kSignal ||
                             thing.kind == Kind::kHidden ||
                             thing.kind == Kind::kCell;
    return {is_computed ? heads_[thing.signal] : kInput,
            thing.kind == Kind::kCell};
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
    if (HasHooks(module, code))
      return Invalid(Describe("its module", callee.text), " has a hook");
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
    if (!recurs) return AddLayer(*std::move(layer), arguments[0]);
    const absl::string_view name = LastName(module.text);
    const bool is_cell = absl::EndsWith(name, "Cell");
    const auto order = code.constants.find("batch_first");
    SM_ASSIGN_OR_RETURN(
        const Things y,
        AddRecurrent(*std::move(layer), arguments, is_cell,
                     order != code.constants.end() && order->second == "True"));
    if (is_cell) return name == "LSTMCell" ? ListOf({y[0], y[2]}) : y[0];
    return ListOf({y[0], name == "LSTM" ? ListOf({y[1], y[2]}) : y[1]});
  }

  // Gives the result, the hidden states and the cells.
  absl::StatusOr<Things> AddRecurrent(LayerSpec layer, const Things& arguments,
                                      bool is_cell, bool batch_first) {
    const auto link = static_cast<int>(links_.size());
    const Thing state = arguments.size() < 2 ? Zeros() : arguments[1];
    const bool is_lstm = layer.kind == LayerKind::kLstm;
    for (int part = 0; part < (is_lstm ? 2 : 1); ++part) {
      feedback_.Read(layer.prefix.value_or(""), {link, part == 1},
                     is_lstm ? PartOf(state, part) : state,
                     is_cell || arguments[0].is_single[batch_first ? 1 : 0]);
    }
    SM_ASSIGN_OR_RETURN(const Thing y,
                        AddLayer(std::move(layer), arguments[0]));
    links_.back().is_cell = is_cell;
    in_sequence_ = !is_cell;
    // They have a signal of their own, which changing `y` in place leaves
    // alone.
    heads_.push_back(link);
    return Things{y,
                  {Kind::kHidden, {}, nullptr, {}, heads_.size() - 1},
                  {Kind::kCell, {}, nullptr, {}, heads_.size() - 1}};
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

  absl::Status Assign(const Expression& target, Thing value, Scope& scope) {
    if (target.kind == Expression::Kind::kName) {
      scope.names[target.text] = std::move(value);
      return absl::OkStatus();
    }
    if (target.kind != Expression::Kind::kList) {
      SM_ASSIGN_OR_RETURN(const Thing place, Evaluate(target, scope));
      return Store(place, value, scope);
    }
    if (value.kind == Kind::kSignal) return NoChain(scope.line);
    for (size_t i = 0; i < target.parts.size(); ++i) {
      Thing part = PartOf(value, i);
      SM_RETURN_IF_ERROR(Spend(SizeOf(part)));
      SM_RETURN_IF_ERROR(Assign(target.parts[i], std::move(part), scope));
    }
    return absl::OkStatus();
  }

  absl::Status Store(const Thing& place, const Thing& value,
                     const Scope& scope) {
    if (place.kind != Kind::kStored) return NoChain(scope.line);
    SM_RETURN_IF_ERROR(Spend(SizeOf(place)));
    feedback_.Store(place.text, StateIn(value));
    for (size_t i = 0; i < value.items.size(); ++i)
      SM_RETURN_IF_ERROR(Store(PartOf(place, i), value.items[i], scope));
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
            (parts[0].kind != Kind::kStored && index >= parts[0].items.size()))
          return NoChain(scope.line);
        return PartOf(parts[0], index);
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
    return Thing{Kind::kStored, prefix};
  }

  absl::StatusOr<Thing> CallFunction(absl::string_view given, Things arguments,
                                     const Scope& scope) {
    const absl::string_view name = absl::StripSuffix(given, "_");
    if (name == "getattr" && arguments.size() == 2)
      return AttributeOf(arguments[0], arguments[1].text, scope);
    if (IsAmong(name, "NumToTensor _weight_norm device dim dtype int size"))
      return Thing();
    if (IsAmong(name, "new_zeros zeros zeros_like")) return Zeros();
    if (name == "copy" && arguments.size() >= 2) {
      SM_RETURN_IF_ERROR(Store(arguments[0], arguments[1], scope));
      return arguments[0];
    }
    std::vector<absl::string_view> settings;
    for (size_t i = 1; i < arguments.size(); ++i)
      settings.emplace_back(arguments[i].text);
    if (name == "select" && settings.size() == 2 &&
        IsLastResult(arguments[0], settings[0], settings[1])) {
      in_sequence_ = false;
      return Thing{Kind::kSignal, {}, nullptr, {}, arguments[0].signal};
    }
    if (Rearranges(name) && !arguments.empty()) {
      std::optional<Thing> result = Rearrange(name, arguments);
      if (!result.has_value()) return NoChain(scope.line);
      return *std::move(result);
    }
    if (!TakesOneSignal(arguments)) return NoChain(scope.line);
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

  // Whether a selection is a sequence's last frame, or a stack's last state.
  bool IsLastResult(const Thing& x, absl::string_view axis,
                    absl::string_view index) const {
    if (index != "-1" || x.is_split) return false;
    return x.kind == Kind::kHidden ? axis == "0"
                                   : x.kind == Kind::kSignal && in_sequence_ &&
                                         IsAmong(axis, "0 1");
  }

  absl::StatusOr<Thing> CallTracedCell(absl::string_view function,
                                       const Things& arguments,
                                       const Scope& scope) {
    std::optional<LayerSpec> layer =
        LayerOfModule(*scope.self.module, CodeOf(*scope.self.module));
    if (!layer.has_value() || !IsRecurrent(layer->kind))
      return NoChain(scope.line);
    layer->prefix = scope.self.text;
    const bool is_cell = absl::EndsWith(function, "_cell");
    SM_ASSIGN_OR_RETURN(
        Things y,
        AddRecurrent(*std::move(layer), arguments, is_cell,
                     /*batch_first=*/arguments.back().text == "True"));
    if (!is_cell) return ListOf(std::move(y));
    return function == "lstm_cell" ? ListOf({y[0], y[2]}) : y[0];
  }

  Sources sources_;
  const NamedArrays& tensors_;
  std::map<absl::string_view, ScriptClass> classes_;
  std::vector<Link> links_;
  std::vector<int> heads_;  // The last link of each signal.
  Feedback feedback_;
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
