"""Integer constants are exact, as in NumPy, or the model is refused."""

import numpy as np
import pytest
from sequence_models import DATA_TYPES, Model, assert_gives, refusal

PRIME = 8191
LARGE = np.int64([2**62 + 3, -(2**53) - 1, 2654435761 * 3, 2**63 - 1])
OTHER = np.int64([2**62 + 2, 7, -2654435761, 2**33 + 1])
ONES = np.ones((1, len(LARGE)), np.float32)


def times_x(m, integers):
    return m.output("y", m("Mul", "x", m("Cast", integers, to=DATA_TYPES["float32"])))


def assert_integers(make, expected, *flags):
    """Compares remainders, which floats hold and every bit bears on."""
    m = Model(x=[1, len(LARGE)])
    wide = m("Cast", make(m), to=DATA_TYPES["int64"])
    remainders = np.asarray(expected).astype(np.int64) % PRIME
    assert_gives(times_x(m, m("Mod", wide, PRIME)), [remainders], *flags, x=ONES)


@pytest.mark.parametrize(
    ("operator", "function"),
    [
        ("Add", np.add),
        ("Sub", np.subtract),
        ("Mul", np.multiply),
        ("Div", lambda a, b: (a - np.fmod(a, b)) // b),
        ("Mod", np.mod),
        ("Min", np.minimum),
        ("Max", np.maximum),
        ("Greater", np.greater),
        ("LessOrEqual", np.less_equal),
        ("Equal", np.equal),
    ],
)
@pytest.mark.parametrize("dtype", ["int64", "uint64", "int32", "uint8"])
def test_arithmetic(operator, function, dtype):
    a, b = LARGE.astype(dtype), OTHER.astype(dtype)
    assert_integers(lambda m: m(operator, a, b), function(a, b))


@pytest.mark.parametrize("dtype", [name for name in DATA_TYPES if name != "float32"])
def test_a_cast_wraps(dtype):
    expected = LARGE.astype(dtype)
    assert_integers(lambda m: m("Cast", LARGE, to=DATA_TYPES[dtype]), expected)
    assert_integers(lambda m: m("CastLike", LARGE, expected), expected)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda m: m("Constant", value_ints=LARGE.tolist()), LARGE),
        (lambda m: m("Neg", LARGE), -LARGE),
        (lambda m: m("Abs", LARGE), abs(LARGE)),
        (lambda m: m("Pow", LARGE, 3), LARGE**3),
        (lambda m: m("Mod", LARGE, OTHER, fmod=1), np.fmod(LARGE, OTHER)),
        (lambda m: m("Clip", LARGE, "", 2**62 + 1), np.minimum(LARGE, 2**62 + 1)),
        (lambda m: m("Range", 2**60, 2**60 + 7, 2), 2**60 + 2 * np.arange(4)),
        (lambda m: m("Pad", LARGE[:3], [0, 1], LARGE[3]), LARGE),
        (lambda m: m("CumSum", OTHER % 2**40, 0), (OTHER % 2**40).cumsum()),
        (
            lambda m: m("Cast", OTHER % 2**40, to=DATA_TYPES["float32"]),
            (OTHER % 2**40).astype(np.float32),
        ),
        (lambda m: m("CastLike", [0.5, 0, 1, -0.2], True), [1, 0, 1, 1]),
    ],
)
def test_other_operators(make, expected):
    assert_integers(make, expected)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda m: m("ReduceSum", LARGE), "too large to be computed exactly"),
        (lambda m: m("MatMul", [2**24 + 1], [1]), "too large to be computed exactly"),
        (lambda m: m("Mod", LARGE, 0), "by zero"),
        (lambda m: m("Cast", 1e30, to=DATA_TYPES["int64"]), "no integer holds"),
    ],
)
def test_what_cannot_be_exact_is_refused(make, cause):
    m = Model(x=[1, len(LARGE)])
    assert cause in refusal(times_x(m, make(m)))


def test_set_is_exact_or_refused():
    def given(m):
        return m.input("n", [len(LARGE)], "int64")

    assert_integers(given, [2**40 + 1] * len(LARGE), "--set", f"n={2**40 + 1}")
    m = Model(x=[1, len(LARGE)])
    times_x(m, m.input("n", [1], "int8"))
    assert "cannot hold" in refusal(m, "--set", "n=200")
    assert "below 2^53" in refusal(m, "--set", f"n={2**53 + 1}")


def test_a_computed_number_is_true_unless_it_is_zero():
    m = Model(x=[1, 4])
    m.output("y", m("Where", m("CastLike", "x", True), 2.0, 3.0))
    assert_gives(m, [[2, 3, 2, 3]], x=np.float32([[0.5, 0, -0.2, -0.0]]))
