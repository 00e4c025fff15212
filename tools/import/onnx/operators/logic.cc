// Comparisons, booleans and Where.

#include "tools/import/front/layers/logic.h"

#include <vector>

#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

template <Predicate kPredicate>
absl::Status RunPredicate(Call& call) {
  return call.Yield(
      ApplyPredicate(call.context, kPredicate, call.input(0), call.input(1)));
}

absl::Status RunNot(Call& call) {
  return call.Yield(LogicalNot(call.context, call.input(0)));
}

absl::Status RunIsNan(Call& call) {
  return call.Yield(IsNan(call.context, call.input(0)));
}

absl::Status RunIsInf(Call& call) {
  return call.Yield(IsInfinite(call.context, call.input(0),
                               call.node.Integer("detect_negative", 1) != 0,
                               call.node.Integer("detect_positive", 1) != 0));
}

absl::Status RunWhere(Call& call) {
  return call.Yield(
      ChooseWhere(call.context, call.input(0), call.input(1), call.input(2)));
}

template <Predicate kPredicate>
Operator PredicateOperator(const char* type) {
  return {type, RunPredicate<kPredicate>, 2, 2, "", Operator::kSetsType};
}

}  // namespace

std::vector<Operator> LogicOperators() {
  return {
      PredicateOperator<Predicate::kAnd>("And"),
      PredicateOperator<Predicate::kOr>("Or"),
      PredicateOperator<Predicate::kNotEqual>("Xor"),
      PredicateOperator<Predicate::kEqual>("Equal"),
      PredicateOperator<Predicate::kLess>("Less"),
      PredicateOperator<Predicate::kLessOrEqual>("LessOrEqual"),
      PredicateOperator<Predicate::kGreater>("Greater"),
      PredicateOperator<Predicate::kGreaterOrEqual>("GreaterOrEqual"),
      {"Not", RunNot},
      {"IsNaN", RunIsNan, 1, 1, "", Operator::kSetsType},
      {"IsInf", RunIsInf, 1, 1, "detect_negative detect_positive",
       Operator::kSetsType},
      {"Where", RunWhere, 3, 3, "", Operator::kSetsType},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
