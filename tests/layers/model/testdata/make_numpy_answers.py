"""Prints numpy_answers.txt: each elementwise function, as NumPy and SciPy have it.

A line has the number of operands, the function's place in numerics/functions.h, the
operands and the result. Functions with parameters are given 0.25 and 3.
"""

import itertools

import numpy as np
from scipy import special

ALPHA, BETA = 0.25, 3
UNARY = [
    lambda x: np.maximum(x, 0),
    lambda x: np.maximum(x, 0) + ALPHA * np.minimum(x, 0),
    lambda x: np.maximum(x, 0) + ALPHA * special.expm1(np.minimum(x, 0)),
    lambda x: np.clip(x, ALPHA, BETA),
    special.expit,
    np.tanh,
    lambda x: np.logaddexp(0, x),
    special.erf,
    np.abs,
    np.sqrt,
    np.exp,
    np.log,
    np.trunc,
    np.sin,
    np.cos,
    np.arctan,
]
BINARY = [
    np.add,
    np.subtract,
    np.multiply,
    np.divide,
    np.power,
    lambda a, b: a if np.isnan(a) else np.fmin(a, b),
    lambda a, b: a if np.isnan(a) else np.fmax(a, b),
    np.minimum,
    np.maximum,
    np.less,
    np.less_equal,
    np.equal,
]
SINGLES = [-np.inf, -50, -2.75, -0.125, 0, 0.125, 1, 3.5, 50, np.inf, np.nan]
PAIRS = list(itertools.product([-np.inf, -3, 0, 2.5, np.nan], [-3, 0, 2.5, np.nan]))

np.seterr(all="ignore")
for functions, cases in (UNARY, [[x] for x in SINGLES]), (BINARY, PAIRS):
    for (place, function), operands in itertools.product(enumerate(functions), cases):
        result = float(function(*np.float64(operands)))
        print(len(operands), place, *operands, repr(result))
