// Buffers that start on a cache line and share none with anything else.

#ifndef SPARSE_MATMUL_NUMERICS_CACHE_ALIGNED_VECTOR_H_
#define SPARSE_MATMUL_NUMERICS_CACHE_ALIGNED_VECTOR_H_

#include <algorithm>
#include <cstddef>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include "sparse_matmul/internal/aligned_vector.h"
#include "sparse_matmul/internal/number_format.h"
#include "sparse_matmul/internal/random.h"
#include "sparse_matmul/internal/require.h"
#include "sparse_matmul/numerics/vector_view.h"

namespace csrblocksparse {
namespace detail {

// A number of rows or columns.
inline int CheckedCount(size_t count) {
  sparse_matmul::internal::Require(
      count <= size_t{std::numeric_limits<int>::max()},
      "A buffer's size is negative or does not fit in an int");
  return static_cast<int>(count);
}

// A column-major matrix with no gaps, which starts as zeros.
template <typename T>
class AlignedBuffer {
 public:
  using value_type = T;

  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size(); }
  const T* end() const { return data() + size(); }

  size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  size_t bytes() const { return size() * sizeof(T); }
  int rows() const { return rows_; }
  int cols() const { return cols_; }
  int col_stride() const { return rows_; }

  T& operator[](size_t index) { return values_[index]; }
  const T& operator[](size_t index) const { return values_[index]; }

  void FillWith(const T& value) { std::fill(begin(), end(), value); }
  void FillZero() { FillWith(T()); }
  void FillOnes() { FillWith(static_cast<T>(1.0F)); }

  // Uniform, and the same sequence at every call.
  void FillRandom(float min = -10, float max = 10) {
    std::minstd_rand generator(kFillSeed);
    for (T& value : values_) {
      value =
          static_cast<T>(sparse_matmul::internal::Uniform(generator, min, max));
    }
  }

  MutableVectorView<T> slice(int col) {
    return {data() + Offset(col), rows_, 1};
  }
  VectorView<T> slice(int col) const {
    return {data() + Offset(col), rows_, 1};
  }

  MutableVectorView<T> AsMutableView() { return MutableVectorView<T>(this); }
  VectorView<T> AsView() const { return VectorView<T>(*this); }

  // Draws an index in [begin, end) with probability softmax(values /
  // temperature), using one number from `generator`. An `end` of -1 means
  // `size()`. At a temperature of zero it picks a largest value.
  //
  // It overwrites that range of `scratch` and no other, so workers with
  // different ranges may share one, whatever their `tid`.
  int ScalarSample(float temperature, std::minstd_rand* generator,
                   AlignedBuffer<float>* scratch, int /*tid*/ = 0,
                   int begin = 0, int end = -1) const {
    namespace internal = sparse_matmul::internal;
    if (end == -1) end = static_cast<int>(size());
    internal::Require(
        0 <= begin && begin < end &&
            static_cast<size_t>(end) <= std::min(size(), scratch->size()),
        "ScalarSample needs a non-empty range within the values and scratch");
    internal::Require(temperature >= 0, "The temperature is negative or NaN");
    for (int i = begin; i < end; ++i) {
      (*scratch)[i] = static_cast<float>(values_[i]);
    }
    return begin + internal::SampleSoftmax(
                       absl::MakeSpan(scratch->data() + begin, end - begin),
                       temperature, *generator);
  }

  AlignedBuffer(const AlignedBuffer&) = default;
  AlignedBuffer& operator=(const AlignedBuffer&) = default;

  // Moving leaves `other` empty, with no rows.
  AlignedBuffer(AlignedBuffer&& other) noexcept { *this = std::move(other); }
  AlignedBuffer& operator=(AlignedBuffer&& other) noexcept {
    rows_ = std::exchange(other.rows_, 0);
    cols_ = other.cols_;
    values_ = std::exchange(other.values_, {});
    return *this;
  }

 protected:
  AlignedBuffer(int rows, int cols) : rows_(rows), cols_(cols) {
    sparse_matmul::internal::Require(rows >= 0 && cols >= 0,
                                     "A buffer's size is negative");
    values_.resize(static_cast<size_t>(rows) * cols);
  }

  template <typename U>
  AlignedBuffer(const U* from, int rows, int cols) : AlignedBuffer(rows, cols) {
    std::transform(from, from + size(), begin(),
                   sparse_matmul::internal::NumberCast<T, U>);
  }

  ~AlignedBuffer() = default;

 private:
  static constexpr unsigned kFillSeed = 0x5EED;

  size_t Offset(int col) const {
    sparse_matmul::internal::Require(0 <= col && col < cols_,
                                     "slice is outside the buffer");
    return static_cast<size_t>(col) * rows_;
  }

  int rows_ = 0;
  int cols_ = 0;
  sparse_matmul::internal::AlignedVector<T> values_;
};

}  // namespace detail

// One column. Constructors that take other element types convert each value.
template <typename T>
class CacheAlignedVector : public detail::AlignedBuffer<T> {
 public:
  CacheAlignedVector() : CacheAlignedVector(0) {}
  explicit CacheAlignedVector(size_t size)
      : detail::AlignedBuffer<T>(detail::CheckedCount(size), 1) {}

  template <typename U>
  CacheAlignedVector(const U* values, size_t size)
      : detail::AlignedBuffer<T>(values, detail::CheckedCount(size), 1) {}

  template <typename U>
  explicit CacheAlignedVector(const std::vector<U>& values)
      : CacheAlignedVector(values.data(), values.size()) {}

  template <typename U>
  explicit CacheAlignedVector(const CacheAlignedVector<U>& values)
      : CacheAlignedVector(values.data(), values.size()) {}
};

// Any number of columns, stored one after another.
template <typename T>
class FatCacheAlignedVector : public detail::AlignedBuffer<T> {
 public:
  FatCacheAlignedVector() : FatCacheAlignedVector(0, 0) {}
  FatCacheAlignedVector(int rows, int cols)
      : detail::AlignedBuffer<T>(rows, cols) {}

  template <typename U>
  explicit FatCacheAlignedVector(const FatCacheAlignedVector<U>& values)
      : detail::AlignedBuffer<T>(values.data(), values.rows(), values.cols()) {}

  // Cuts `values` into columns of `rows`, which must divide its size.
  template <typename U>
  FatCacheAlignedVector(const CacheAlignedVector<U>& values, int rows)
      : detail::AlignedBuffer<T>(values.data(), rows,
                                 Columns(values.size(), rows)) {}

  template <typename U>
  FatCacheAlignedVector(const std::vector<U>& values, int rows)
      : detail::AlignedBuffer<T>(values.data(), rows,
                                 Columns(values.size(), rows)) {}

 private:
  static int Columns(size_t size, int rows) {
    sparse_matmul::internal::Require(rows > 0 && size % rows == 0,
                                     "rows does not divide the size");
    return detail::CheckedCount(size / rows);
  }
};

}  // namespace csrblocksparse

#endif  // SPARSE_MATMUL_NUMERICS_CACHE_ALIGNED_VECTOR_H_
