// Where Keras keeps each layer's weights in an HDF5 file.

#ifndef TOOLS_IMPORT_KERAS_WEIGHTS_H_
#define TOOLS_IMPORT_KERAS_WEIGHTS_H_

#include <optional>
#include <string>
#include <vector>

#include "tools/import/checkpoint/import_checkpoint.h"
#include "tools/import/keras/hdf5.h"

namespace sparse_matmul::internal::keras {

// The weights of a model or a layer, and of all those within it.
class Weights {
 public:
  explicit Weights(const Hdf5File& file);  // The whole model's.

  // A model's layer, after `earlier` others of the same class.
  Weights OfLayer(const std::string& name, const std::string& type,
                  int earlier) const;
  // What a wrapper holds: its "layer", "forward_layer" or "backward_layer".
  Weights OfWrapped(const std::string& role) const;

  // A layer's own, or its cell's, in the order that it made them. One that the
  // file lists but lacks is null.
  std::vector<const StoredArray*> Own() const;

 private:
  const Hdf5File* file_;
  // Files from before Keras 3's format list names for each outermost layer.
  bool has_lists_;
  std::string path_;
  std::optional<std::vector<std::string>> names_;
};

// For a file of weights alone, whose tensors get Keras's names for them.
Checkpoint AsCheckpoint(const Hdf5File& file);

}  // namespace sparse_matmul::internal::keras

#endif  // TOOLS_IMPORT_KERAS_WEIGHTS_H_
