#include "tools/import/tflite/stored_tensor.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "layers/files/little_endian.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/internal/number_format.h"
#include "tools/import/front/layers/constants.h"

namespace sparse_matmul::internal::importer::tflite_reader {
namespace {

using schema::Type;
using Bytes = absl::Span<const uint8_t>;

// Zero for a type that is not read.
int BitsOf(Type type) {
  if (const auto integer = IntegerTypeOf(type))
    return integer->is_boolean() ? 8 : integer->bits;
  if (type == Type::Float16 || type == Type::Bfloat16) return 16;
  return type == Type::Float32 ? 32 : type == Type::Float64 ? 64 : 0;
}

Element ElementAt(Type type, Bytes data, size_t i) {
  const int bits = BitsOf(type);
  if (const auto integer = IntegerTypeOf(type)) {
    if (bits == 4) return integer->Wrap(data[i / 2] >> (i % 2 * 4));
    uint64_t word = 0;
    for (int byte = 0; byte < bits / 8; ++byte)
      word |= uint64_t{data[i * (bits / 8) + byte]} << (8 * byte);
    return integer->Wrap(word);
  }
  if (bits == 64)
    return Element::Number(LoadLittleEndian<double>(data.data(), i));
  if (bits == 32)
    return Element::Number(LoadLittleEndian<float>(data.data(), i));
  const auto half = LoadLittleEndian<uint16_t>(data.data(), i);
  float number = 0;
  ToFloats(
      {type == Type::Float16 ? ElementType::kFloat16 : ElementType::kBfloat16},
      &half, 1, &number);
  return Element::Number(number);
}

std::vector<int64_t> IndicesOf(schema::Indices type, const void* table) {
  if (table == nullptr) return {};
  if (type == schema::Indices::Ints)
    return ListOf(static_cast<const schema::Ints*>(table)->values());
  if (type == schema::Indices::Shorts)
    return ListOf(static_cast<const schema::Shorts*>(table)->values());
  if (type == schema::Indices::Bytes)
    return ListOf(static_cast<const schema::Bytes*>(table)->values());
  return {};
}

absl::Status BadSparsity() { return Invalid("its sparse indices are damaged"); }

// How many indices each axis of a sparse tensor has, then each of its blocks',
// and how far each moves in the dense tensor.
struct Axes {
  Shape sizes;
  Shape strides;
};

absl::StatusOr<Axes> SparseAxes(const schema::Sparsity& sparsity,
                                const Shape& shape) {
  const std::vector<int64_t> order = ListOf(sparsity.order());
  const std::vector<int64_t> block_axes = ListOf(sparsity.block_axes());
  const std::vector<int64_t> all =
      Steps(static_cast<int64_t>(shape.size() + block_axes.size()), 1);
  if (block_axes.size() > shape.size() || sparsity.levels() == nullptr ||
      sparsity.levels()->size() != all.size() ||
      !std::is_permutation(order.begin(), order.end(), all.begin(), all.end()))
    return BadSparsity();
  Axes axes{shape, Strides(shape)};
  for (const int64_t axis : block_axes) {
    const auto level =
        std::find(order.begin(), order.end(), axes.sizes.size()) -
        order.begin();
    const int64_t size = sparsity.levels()->Get(level)->size();
    if (axis < 0 || axis >= static_cast<int64_t>(shape.size()) || size < 1 ||
        axes.sizes[axis] % size != 0)
      return BadSparsity();
    axes.sizes.push_back(size);
    axes.strides.push_back(int64_t{axes.strides[axis]});
    axes.sizes[axis] /= size;
    axes.strides[axis] *= size;
  }
  return axes;
}

// Where each stored element lies in the dense tensor.
absl::StatusOr<std::vector<int64_t>> SparsePlaces(
    const schema::Sparsity& sparsity, const Shape& shape) {
  SM_ASSIGN_OR_RETURN(const Axes axes, SparseAxes(sparsity, shape));
  std::vector<int64_t> places = {0};
  for (size_t i = 0; i < axes.sizes.size(); ++i) {
    const schema::Level& level = *sparsity.levels()->Get(i);
    const int64_t size = axes.sizes[sparsity.order()->Get(i)];
    const int64_t stride = axes.strides[sparsity.order()->Get(i)];
    const auto starts = IndicesOf(level.starts_type(), level.starts());
    const auto indices = level.is_sparse()
                             ? IndicesOf(level.indices_type(), level.indices())
                             : Steps(size, 1);
    if (level.is_sparse() && starts.size() != places.size() + 1)
      return BadSparsity();
    std::vector<int64_t> inner;
    for (size_t p = 0; p < places.size(); ++p) {
      const int64_t begin = level.is_sparse() ? starts[p] : 0;
      const int64_t end = level.is_sparse() ? starts[p + 1] : size;
      if (begin < 0 || end < begin || end - begin > size ||
          end > static_cast<int64_t>(indices.size()))
        return BadSparsity();
      for (int64_t k = begin; k < end; ++k) {
        if (indices[k] < 0 || indices[k] >= size) return BadSparsity();
        inner.push_back(places[p] + indices[k] * stride);
      }
    }
    places = std::move(inner);
  }
  return places;
}

absl::Status Rescale(const Scales& scales, int axis, const Shape& shape,
                     Elements& elements) {
  const size_t count = scales.factors.size();
  // Some converters give a bias the axis of its weights.
  if (shape.size() == 1) axis = 0;
  if (count > 1 && (axis < 0 || axis >= static_cast<int>(shape.size()) ||
                    shape[axis] != static_cast<int64_t>(count)))
    return Invalid("its ", count, " scales do not fit shape ",
                   ShapeName(shape));
  const size_t stride = count > 1 ? Strides(shape)[axis] : 1;
  for (size_t i = 0; i < elements.size(); ++i) {
    const size_t k = i / stride % count;
    const double steps =
        elements[i].number() - static_cast<double>(scales.zero_points[k]);
    elements[i] =
        Element::Number(static_cast<float>(steps) * scales.factors[k]);
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<IntegerType> IntegerTypeOf(Type type) {
  constexpr std::pair<Type, IntegerType> kTypes[] = {
      {Type::Bool, {}},
      {Type::Int4, {4, true}},
      {Type::Int8, {8, true}},
      {Type::Int16, {16, true}},
      {Type::Int32, {32, true}},
      {Type::Int64, kInt64},
      {Type::Uint8, {8, false}},
      {Type::Uint16, {16, false}},
      {Type::Uint32, {32, false}},
      {Type::Uint64, {64, false}}};
  for (const auto& [stored, integer] : kTypes) {
    if (stored == type) return integer;
  }
  return std::nullopt;
}

absl::StatusOr<Scales> ReadScales(const schema::Tensor& tensor) {
  const schema::Quantisation* given = tensor.quantisation();
  Scales scales;
  if (given == nullptr || !IntegerTypeOf(tensor.type())) return scales;
  if (given->scheme() != 0)
    return Invalid("its kind of quantisation is not supported");
  if (given->scales() == nullptr) return scales;
  scales.factors.assign(given->scales()->begin(), given->scales()->end());
  // Such a tensor holds plain integers.
  if (scales.factors == std::vector<float>{0}) return Scales();
  const size_t zeros =
      given->zero_points() != nullptr ? given->zero_points()->size() : 0;
  if (zeros > 1 && zeros != scales.factors.size())
    return Invalid("its scales and zero points differ in number");
  for (size_t i = 0; i < scales.factors.size(); ++i) {
    if (!std::isfinite(scales.factors[i]))
      return Invalid("a scale is ", NonFiniteName(scales.factors[i]));
    // Older files do not align them.
    scales.zero_points.push_back(
        zeros == 0 ? 0
                   : LoadLittleEndian<int64_t>(given->zero_points()->Data(),
                                               i % zeros));
  }
  return scales;
}

absl::StatusOr<Tensor> DecodeTensor(const schema::Tensor& tensor,
                                    const Shape& shape, Bytes data) {
  const Type type = tensor.type();
  if (BitsOf(type) == 0)
    return Invalid("its type, number ", static_cast<int>(type),
                   ", is not supported");
  const bool is_sparse = tensor.sparsity() != nullptr && Count(shape) > 0;
  std::vector<int64_t> places;
  if (is_sparse) {
    SM_ASSIGN_OR_RETURN(places, SparsePlaces(*tensor.sparsity(), shape));
  }
  const size_t count = is_sparse ? places.size() : Count(shape);
  if (data.size() < (count * BitsOf(type) + 7) / 8)
    return Invalid("its ", data.size(), " bytes are too few for shape ",
                   ShapeName(shape));
  Elements elements(Count(shape));
  for (size_t i = 0; i < count; ++i)
    elements[is_sparse ? places[i] : i] = ElementAt(type, data, i);
  SM_ASSIGN_OR_RETURN(const Scales scales, ReadScales(tensor));
  if (scales.factors.empty())
    return WithType({shape, std::move(elements)}, IntegerTypeOf(type));
  SM_RETURN_IF_ERROR(
      Rescale(scales, tensor.quantisation()->axis(), shape, elements));
  return Tensor(shape, std::move(elements));
}

}  // namespace sparse_matmul::internal::importer::tflite_reader
