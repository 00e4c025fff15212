// NumPy's C types.

#ifndef TOOLS_PYTHON_NUMPY_API_H_
#define TOOLS_PYTHON_NUMPY_API_H_

// Only inline accessors are used, of fields that NumPy 1 and 2 lay out alike.
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include "numpy/ndarraytypes.h"

#endif  // TOOLS_PYTHON_NUMPY_API_H_
