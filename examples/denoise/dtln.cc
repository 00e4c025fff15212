#include "dtln.h"

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "sparse_matmul/model_builder.h"

namespace denoise {
namespace {

using sparse_matmul::Model;
using sparse_matmul::Value;

// What the models were trained for.
constexpr sparse_matmul::Framing kFraming = {kSampleRate, /*frame=*/512,
                                             /*hop=*/128};

// Loads a model that must map `size` values to as many.
absl::StatusOr<Model> Load(const std::string& path, const char* place,
                           int size) {
  absl::StatusOr<Model> model = Model::Load(path);
  if (!model.ok() ||
      (model->input_size() == size && model->output_size() == size))
    return model;
  return absl::InvalidArgumentError(absl::StrCat(
      path, ": it maps ", model->input_size(), " values to ",
      model->output_size(), ", but DTLN's ", place, " model maps ", size,
      " to ", size, "; are the two models in the right order?"));
}

}  // namespace

absl::StatusOr<Model> LoadDtln(const std::string& mask_path,
                               const std::string& refine_path) {
  const absl::StatusOr<Model> first =
      Load(mask_path, "first", kFraming.frame / 2 + 1);
  if (!first.ok()) return first.status();
  const absl::StatusOr<Model> second =
      Load(refine_path, "second", kFraming.frame);
  if (!second.ok()) return second.status();

  sparse_matmul::ModelBuilder builder;
  const Value noisy = builder.AddInput("noisy", kFraming.hop);
  const auto [magnitudes, spectrum] = builder.AddAnalysis(
      "analysis", kFraming, sparse_matmul::Features::kMagnitude, noisy);
  const Value mask = builder.AddModel("first", *first, {magnitudes})[0];
  const Value masked = builder.AddInverseFourier(
      "inverse", builder.AddMask("mask", spectrum, mask));
  const Value refined = builder.AddModel("second", *second, {masked})[0];
  builder.AddOutput("clean",
                    builder.AddOverlap("overlap", refined, kFraming.hop));
  return builder.Build();
}

}  // namespace denoise
