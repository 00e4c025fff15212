// Borrowed column-major matrices. A vector is a matrix with one column.

#ifndef SPARSE_MATMUL_NUMERICS_VECTOR_VIEW_H_
#define SPARSE_MATMUL_NUMERICS_VECTOR_VIEW_H_

#include <cstddef>

#include "sparse_matmul/internal/require.h"

namespace csrblocksparse {

template <typename T>
class VectorView {
 public:
  using value_type = T;

  VectorView() = default;

  // Views the whole of a buffer or of another view.
  template <typename Buffer>
  explicit VectorView(const Buffer& buffer)
      : VectorView(buffer.data(), buffer.rows(), buffer.cols(),
                   buffer.col_stride()) {}

  // Columns start `col_stride` elements apart. `data` needs only the alignment
  // of T.
  VectorView(const T* data, int rows, int cols, int col_stride)
      : data_(data), rows_(rows), cols_(cols), col_stride_(col_stride) {}
  VectorView(const T* data, int rows, int cols)
      : VectorView(data, rows, cols, rows) {}

  const T* data() const { return data_; }
  int rows() const { return rows_; }
  int cols() const { return cols_; }
  int col_stride() const { return col_stride_; }
  size_t size() const { return static_cast<size_t>(rows_) * cols_; }

  // Indexes the memory, whatever the stride.
  const T& operator[](ptrdiff_t index) const { return data_[index]; }

  // Views the same elements in another shape. There must be no gaps between
  // the columns, unless the shape stays as it is.
  void reshape(int rows, int cols) {
    if (rows == rows_ && cols == cols_) return;
    sparse_matmul::internal::Require(
        rows >= 0 && cols >= 0 && static_cast<size_t>(rows) * cols == size() &&
            (cols_ <= 1 || col_stride_ == rows_),
        "reshape needs a contiguous view of the same size");
    *this = VectorView(data_, rows, cols);
  }

 private:
  const T* data_ = nullptr;
  int rows_ = 0;
  int cols_ = 0;
  int col_stride_ = 0;
};

// Like a pointer, it gives write access even when it is itself const.
template <typename T>
class MutableVectorView : public VectorView<T> {
 public:
  MutableVectorView() = default;

  template <typename Buffer>
  explicit MutableVectorView(Buffer* buffer)
      : MutableVectorView(buffer->data(), buffer->rows(), buffer->cols(),
                          buffer->col_stride()) {}

  MutableVectorView(T* data, int rows, int cols, int col_stride)
      : VectorView<T>(data, rows, cols, col_stride) {}
  MutableVectorView(T* data, int rows, int cols)
      : VectorView<T>(data, rows, cols) {}

  T* data() const { return const_cast<T*>(VectorView<T>::data()); }
  T& operator[](ptrdiff_t index) const { return data()[index]; }
};

}  // namespace csrblocksparse

#endif  // SPARSE_MATMUL_NUMERICS_VECTOR_VIEW_H_
