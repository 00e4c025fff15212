"""The page of inspect --html. html_browser_test.py has a browser show it."""

import json
import os
import re
import resource
from pathlib import Path

import numpy as np
import onnx_writer as onnx
import pytest
from checkpoints import convert_tensors, torch_layer
from driver import BLOCKS, FORMAT_1_MODEL, call, convert, fail, succeed, uniform
from html_page import (
    AWKWARD_NAMES,
    SHOWN_NAMES,
    cards,
    convert_with_names,
    figures,
    notes,
    parse,
    pixels,
    table,
    text,
    write_page,
)

LYRA = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "data/lyra/vocoder"
TWO_THREADS = ("--threads", 2, "--exact-threads")


def sides(shape):
    return [int(side) for side in re.findall(r"\d+", shape)]


def number(figure):
    return float(re.sub("[,%<>]", "", figure) or 0)


def block_mask(rows, cols, block, density):
    """`density` may be a column, with a value for each row of blocks."""
    height, width = sides(block)
    blocks = (uniform(-(-rows // height), -(-cols // width)) + 1) / 2 < density
    return blocks.repeat(height, 0).repeat(width, 1)[:rows, :cols]


def convert_mask(mask, block, *flags):
    convert(mask.astype(np.float32), "--block", block, *flags)


def density_by_pixel(mask, card):
    def add_up(values):
        for axis, side in enumerate(sides(figures(card)["Pixel"])):
            values = np.add.reduceat(values, range(0, mask.shape[axis], side), axis)
        return values

    return add_up(mask.astype(int)) / add_up(np.ones(mask.shape, int))


def size_on_page(card):
    height = re.fullmatch(r"height:(\d+)px", card.find("div").get("style"))[1]
    return int(height), int(card.find(".//img[@class='mask']").get("width"))


def assert_shows(card, mask):
    density = density_by_pixel(mask, card)
    opacity = pixels(card)[..., 3] / 255
    np.testing.assert_array_equal(opacity == 0, density == 0)
    np.testing.assert_array_equal(opacity == 1, density == 1)
    by_density = opacity.flat[np.argsort(density, axis=None)]
    assert np.all(np.diff(by_density) >= 0)
    np.testing.assert_allclose(opacity, np.sqrt(density), atol=0.2)
    # Otherwise a browser would drop some of them.
    assert np.all(np.less_equal(opacity.shape, size_on_page(card)))


def owners(page, card):
    """The worker of each row of pixels, by the colours in the table of workers."""
    colours = [
        swatch.get("style").removeprefix("background:#")
        for swatch in page.iterfind(".//section[@id='workers']//i")
    ]
    return np.array(
        [colours.index(pixel.tobytes().hex()) for pixel in pixels(card, "owners")[:, 0]]
    )


@pytest.mark.parametrize("block", BLOCKS)
def test_a_small_mask_has_a_pixel_for_each_weight(block):
    mask = block_mask(65, 17, block, 0.4)
    convert_mask(mask, block)
    (card,) = cards(write_page())
    np.testing.assert_array_equal(pixels(card)[..., 3], 255 * mask)
    assert number(figures(card)["Density"]) == pytest.approx(100 * mask.mean(), abs=0.1)


@pytest.mark.parametrize(
    ("rows", "cols", "block"),
    [(1301, 2603, "4x4"), (1000, 701, "1x1"), (701, 30, "16x1"), (30, 2603, "8x4")],
)
def test_a_large_mask_has_shades_of_density(rows, cols, block):
    rising = np.linspace(0, 1.1, -(-rows // sides(block)[0]))[:, None] ** 3
    mask = block_mask(rows, cols, block, rising)
    convert_mask(mask, block)
    (card,) = cards(write_page())
    assert_shows(card, mask)
    assert Path("page.html").stat().st_size < 80_000


@pytest.mark.parametrize("shape", [(1, 1), (1, 84), (336, 1), (1, 2**20)])
def test_a_thin_matrix_is_thick_enough_to_see_its_one_weight(shape):
    mask = np.zeros(shape, bool)
    mask[-1, -1] = True
    convert_mask(mask, "1x1")
    (card,) = cards(write_page())
    assert_shows(card, mask)
    assert pixels(card)[-1, -1, 3] > 40
    assert 16 <= min(size_on_page(card)) <= max(size_on_page(card)) <= 320


@pytest.mark.parametrize("units", [24, 520])
def test_a_kept_diagonal_has_its_own_colour(units):
    mask = block_mask(3 * units, units, "8x4", 0.1)
    diagonal = np.tile(np.eye(units, dtype=bool), (3, 1))
    diagonal[: units // 2] = mask[: units // 2] = False
    convert((mask | diagonal).astype(np.float32))
    page = write_page()
    (card,) = cards(page)
    assert "diagonal" in figures(card)["Block"]
    assert "Kept diagonal" in text(page.find(".//ul"))
    red, _, blue, opacity = np.moveaxis(pixels(card), 2, 0)
    on_diagonal = density_by_pixel(diagonal, card) > 0
    np.testing.assert_array_equal(red > blue, on_diagonal)
    np.testing.assert_array_equal(
        opacity > 0, on_diagonal | (density_by_pixel(mask, card) > 0)
    )


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32"])
def test_zeros_inside_blocks_are_counted(dtype):
    convert_mask(np.indices((6, 10)).sum(axis=0) % 2 == 0, "4x4", "--dtype", dtype)
    (card,) = cards(write_page())
    assert figures(card)["Density"] == "100%"
    assert figures(card)["Zeros"] == "50.0% of stored"


def test_a_matrix_of_zeros():
    convert(np.zeros((40, 40), np.float32))
    page = write_page(*TWO_THREADS)
    assert not pixels(cards(page)[0])[..., 3].any()
    assert [row["Weights"] for row in table(page, "workers")] == ["0", "0"]
    assert not re.search(r"\b(nan|inf)\b", text(page.find("body")))


def test_a_model_without_matrices():
    Path("m.onnx").write_bytes(onnx.model())
    succeed("convert", "m.onnx", "-o", "m.smm")
    page = write_page(*TWO_THREADS)
    assert not cards(page)
    (row,) = table(page, "layers")
    assert (row["Layer"].split()[-1], row["Time"]) == ("relu", "100%")
    assert [row["Computing"] for row in table(page, "workers")] == ["100%", "0%"]


@pytest.mark.parametrize("name", ["format_1_operations.smm", "format_2.smm"])
def test_every_kind_of_operation_is_accounted_for(name):
    model = FORMAT_1_MODEL.with_name(name)
    layers = json.loads(succeed("inspect", model, "--json"))["layers"]
    page = write_page(*TWO_THREADS, model=model)
    assert len(cards(page)) == len(layers)
    shares = [number(row["Time"]) for row in table(page, "layers")]
    assert sum(shares) == pytest.approx(100, abs=0.1 * len(shares))


def test_shares_of_time_and_bytes():
    tensors = torch_layer("gru", 12, 32) | {"out.weight": uniform(2, 32)}
    convert_tensors(tensors, "gru,linear:out")
    layers = json.loads(succeed("inspect", "m.smm", "--json"))["layers"]
    page = write_page()
    *rows, cell = table(page, "layers")
    assert cell["Layer"].split()[::2] == ["1", "gru"]
    assert sum(number(row["Time"]) for row in [*rows, cell]) == pytest.approx(
        100, abs=0.3
    )
    total = sum(layer["bytes"] for layer in layers)
    for row, card, layer in zip(rows, cards(page), layers, strict=True):
        assert row["Layer"] == text(card.find("figcaption")) == layer["name"]
        assert sides(row["Shape"]) == layer["shape"]
        assert row["Bytes"] == f"{layer['bytes'] / total:.1%}"
        assert row["Time"] == figures(card)["Time"]
    assert [link.get("href") for link in page.iter("a")] == [
        f"#{card.get('id')}" for card in cards(page)
    ]


@pytest.mark.parametrize("threads", [2, 3])
def test_workers_balance_weights_and_not_rows(threads):
    mask = block_mask(320, 255, "4x4", np.linspace(1, 0, 80)[:, None] ** 2)
    convert_mask(mask, "4x4")
    page = write_page("--threads", threads, "--exact-threads")
    (card,) = cards(page)
    owner = owners(page, card)
    assert np.all(np.diff(owner) >= 0)
    assert np.mean(owner == threads - 1) > 0.6
    weights = [mask[owner == worker].sum() for worker in range(threads)]
    rows = table(page, "workers")
    assert [number(row["Weights"]) for row in rows] == weights
    assert sum(number(row["Computing"]) for row in rows) == pytest.approx(100, abs=0.2)
    assert figures(card)["Workers"].split(" · ") == [
        f"{count / mask.sum():.1%}" for count in weights
    ]


@pytest.mark.parametrize("inputs", [1, 9])  # The cell absorbs a thin matrix.
def test_workers_take_the_same_units_of_every_gate(inputs):
    convert_tensors(torch_layer("lstm", inputs, 64), "lstm")
    page = write_page(*TWO_THREADS)
    assert len(cards(page)) == 2
    for card in cards(page):
        np.testing.assert_array_equal(owners(page, card), np.arange(256) // 32 % 2)
    for row in table(page, "workers"):
        assert number(row["Weights"]) == 128 * (inputs + 64)


def test_more_workers_than_rows():
    convert(uniform(8, 8))
    page = write_page("--threads", 12, "--exact-threads")
    weights = sorted(number(row["Weights"]) for row in table(page, "workers"))
    assert weights == [0] * 10 + [32, 32]
    assert figures(cards(page)[0])["Workers"] == "2, with up to 50.0%"


def test_two_workers_by_default_which_repeat_or_skip_small_layers():
    shapes = {"before": (512, 8), "large": (512, 512), "after": (4, 512)}
    convert_tensors(
        {f"{name}.weight": uniform(*shape) for name, shape in shapes.items()},
        "linear:before,linear:large,linear:after",
    )
    page = write_page()
    if "only 1 CPU" in notes(page):
        pytest.skip("a stream gets one thread on one CPU")
    assert [figures(card)["Workers"] for card in cards(page)] == [
        "repeated by 2",
        "50.0% · 50.0%",
        "worker 0 alone",
    ]
    each = 512 * 8 + 256 * 512
    weights = [number(row["Weights"]) for row in table(page, "workers")]
    assert weights == [each + 4 * 512, each]
    assert "too small" not in notes(page)
    # Whatever the speed was on this machine, a warning must agree with it.
    label, _, remark = map(text, page.findall(".//dl[@id='summary']/div")[-1])
    assert label == "Step on 2 threads"
    speed = float(re.match(r"[\d.]+", remark)[0])
    assert speed == 0.5 or ("much slower" in notes(page)) == (speed < 0.5)


def test_says_why_there_are_fewer_workers():
    def one_cpu():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    convert(uniform(512, 512))
    page = write_page(preexec_fn=one_cpu)
    assert len(table(page, "workers")) == 1
    assert "only 1 CPU" in notes(page)
    assert "too small" not in notes(page)
    assert not notes(write_page("--threads", 1))

    convert(uniform(8, 8))
    page = write_page()
    assert len(table(page, "workers")) == 1
    assert "too small to gain from more than 1 thread" in notes(page)


def test_a_model_that_overflows_gets_a_page_that_says_so():
    np.save("b.npy", np.full(2, np.finfo(np.float32).max))
    convert(np.array([[3e38], [-3e38]]), "--bias", "b.npy")
    assert "overflows" in notes(write_page())


def test_thousands_of_layers_make_a_small_page_of_the_costliest():
    tensors = {"small.weight": uniform(4, 4), "wide.weight": uniform(512, 4)}
    convert_tensors(tensors, "linear:small," * 2999 + "linear:wide")
    page = write_page()
    *shown, rest = table(page, "layers")
    assert len(shown) == len(cards(page)) == 1000
    assert (shown[-1]["Layer"], rest["Layer"]) == ("wide", "2,000 more matrices")
    assert "1,000 costliest of 3,000" in notes(page)
    sizes = [
        layer["bytes"]
        for layer in json.loads(succeed("inspect", "m.smm", "--json"))["layers"]
    ]
    assert rest["Bytes"] == f"{2000 * sizes[0] / sum(sizes):.1%}"
    assert max(pixels(cards(page)[-1]).shape) <= 64
    assert Path("page.html").stat().st_size < 1_500_000


def test_names_stay_text_and_nothing_is_fetched():
    convert_with_names(list(AWKWARD_NAMES))
    page = write_page(*TWO_THREADS)
    assert [row["Layer"] for row in table(page, "layers")] == SHOWN_NAMES
    assert [text(card.find("figcaption")) for card in cards(page)] == SHOWN_NAMES
    assert page.find(".//script") is None
    assert not re.search(r"url\(|@import", text(page.find(".//style")))
    for element in page.iter():
        assert not any(name.startswith("on") for name in element.attrib)
        for name in ("src", "href"):
            assert element.get(name, "#").startswith(("#", "data:"))


def test_the_path_stays_text():
    folder = Path("<i>")
    folder.mkdir()
    model = folder / os.fsdecode(b"<b>\"'&lt;\n\xff.smm")
    model.write_bytes(FORMAT_1_MODEL.read_bytes())
    page = write_page(model=model)
    shown = "<b>\"'&lt;\\u000a\ufffd.smm"
    assert text(page.find(".//h1")) == shown
    assert text(page.find(".//title")).startswith(shown)
    assert text(page.find(".//footer/code")) == f"<i>/{shown}"


def test_the_listing_is_still_printed():
    inspect = ("inspect", FORMAT_1_MODEL)
    listing = succeed(*inspect, "--html", "page.html")
    size = Path("page.html").stat().st_size
    assert listing == f"{succeed(*inspect)}\nWrote page.html, {size} bytes.\n"
    as_json = succeed(*inspect, "--json", "--html", "page.html")
    assert as_json == succeed(*inspect, "--json")


def test_a_page_on_standard_output_is_alone_there():
    result = call("inspect", FORMAT_1_MODEL, "--html", "/dev/stdout")
    assert result.returncode == 0
    assert result.stdout.endswith(b"</html>\n")
    assert len(cards(parse(result.stdout))) == 4
    assert result.stderr.startswith(b"layer ")


def test_failures_change_no_file():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    def refusal(output, model="m.smm", **options):
        return fail("inspect", model, "--html", output, **options)

    convert(uniform(4, 4))
    Path("link.html").symlink_to("m.smm")
    Path("old.html").write_text("An older page.")
    for output in ("m.smm", "link.html"):
        assert "would overwrite the input m.smm" in refusal(output)
    assert "absent/page.html: cannot write" in refusal("absent/page.html")
    assert "old.html: cannot write" in refusal("old.html", preexec_fn=limit_file_size)
    assert "w.npy: not a model" in refusal("old.html", model="w.npy")
    assert refusal("old.html", isa="mmx").startswith("sparse-matmul: SPARSE_MATMUL_ISA")


@pytest.mark.parametrize("flag", ["--threads=2", "--exact-threads"])
def test_threads_need_a_page(flag):
    assert "--html" in fail("inspect", FORMAT_1_MODEL, flag, code=2)


@pytest.mark.skipif(not LYRA.exists(), reason=f"no trained weights at {LYRA}")
def test_the_gru_of_lyra_is_block_diagonal():
    succeed("convert", LYRA / "lyra_16khz_gru_layer_", "-o", "m.smm")
    gate = np.kron(np.eye(16, dtype=bool), np.ones((64, 64), bool))
    assert_shows(cards(write_page())[0], np.tile(gate, (3, 1)))
