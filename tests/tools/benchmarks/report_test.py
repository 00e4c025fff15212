"""The command that rewrites docs/performance.md. No time is judged here."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from report import (
    onnx_files,
    onnxruntime,
    page,
    speech_cases,
    standings,
    steps,
    subjects,
)
from report.figures import Ratio, geometric_mean, number, ratio
from report.lab import Lab
from report.packages import need
from report.standings import Entry, Result

ROOT = Path(__file__).parents[3]
PROGRAMS = Path(os.environ["SPARSE_MATMUL_CLI"]).parent

PAGE = """Before, in µs.
<!-- begin a -->
old a
<!-- end a -->
Between.
<!-- begin b -->
old b, on another CPU
<!-- end b -->
"""


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "page.md"
    path.write_text(PAGE)
    return path


@pytest.fixture
def lab(tmp_path):
    shutil.copy(os.environ["SPARSE_MATMUL_FAKE_PEER"], tmp_path / "opus.so")
    return Lab(PROGRAMS, tmp_path, tmp_path, tmp_path, tmp_path, effort=0)


def test_a_section_that_cannot_be_measured_is_kept(file, lab, capsys):
    page.update(file, {"b": lambda: lab.peer("lyra"), "a": lambda: r"new \1"})
    assert file.read_text() == PAGE.replace("old a", "\nnew \\1\n")
    assert "b: left as it is, because there is no" in capsys.readouterr().out


def test_a_failure_keeps_what_was_measured_before_it(file, lab):
    with pytest.raises(page.ReportError, match="no task 'nap'"):
        page.update(
            file, {"a": lambda: "new", "b": lambda: lab.race(0, {0: {"task": "nap"}})}
        )
    assert file.read_text() == PAGE.replace("old a", "\nnew\n")


@pytest.mark.parametrize(
    "text",
    [
        PAGE.replace("<!-- end b -->", ""),
        PAGE + "<!-- begin b -->",
        "<!-- end b -->" + PAGE.replace("<!-- end b -->", ""),
    ],
)
def test_bad_markers_are_refused_before_any_measuring(file, text):
    file.write_text(text)
    with pytest.raises(page.ReportError, match="begin b"):
        page.update(file, {"a": lambda: "new", "b": lambda: "new"})
    assert file.read_text() == text


def test_figures():
    assert ratio(np.array([6, 8, 30]), np.array([3, 1, 6])) == Ratio(6, 5)
    assert geometric_mean([Ratio(1, 2), Ratio(4, 8)]) == "**2.00 (4.00)**"
    assert [*map(number, (0.04567, 21.04, 4100.4))] == ["0.0457", "21.0", "4,100"]


def test_the_fastest_way_that_is_right_is_chosen():
    def broken():
        raise RuntimeError("no\nLSTM")

    ways = {
        "slow": lambda: Entry("slow", 120),
        "fast": lambda: Entry("fast", 90),
        "rough": lambda: Entry("rough", 40),
        "nan": lambda: Entry("nan", np.nan),
        "broken": broken,
    }
    times = {"slow": [5, 5], "fast": [9, 3], "rough": [1], "nan": [1]}

    def race(field):
        return {name: np.array(times[name]) for name in field}

    best, remarks = standings.choose(ways, 80, race)
    assert best.step == "fast"
    assert remarks == {
        "slow": "5.00 µs, 120 dB",
        "fast": "3.00 µs, 90 dB, chosen",
        "rough": "wrong, at 40 dB",
        "nan": "wrong, at nan dB",
        "broken": "fails with RuntimeError: no LSTM",
    }
    assert standings.choose(ways, 130, race)[0] is None


def test_a_missing_package_is_not_a_peer_that_fails():
    with pytest.raises(page.UnavailableError, match="the package no_such_peer"):
        standings.choose({"way": lambda: need("no_such_peer")}, 80, dict)


def test_ratios_are_to_the_best_float_peer_that_runs_each_model():
    micros = {
        "first": {"a": 4, "b": 6, "int8": 1, "ours": 2},
        "second": {"b": 8, "ours": 1},
        "third": {"ours": 1},
    }
    results = {
        model: {who: Result(np.array([t, 99]), 90) for who, t in times.items()}
        for model, times in micros.items()
    }
    a, b = (standings.time_row(results, who, ["a", "b"]) for who in "ab")
    assert a == ["**4.00** (90)", "fails", "fails"]
    assert b == ["6.00 (90)", "**8.00** (90)", "fails"]
    gains = standings.gain_row(results, "ours", ["a", "b"])
    assert gains == ["2.00", "8.00", "", "**4.00 (2.60)**"]


def _accumulate(inputs, outputs):
    """A runtime whose model is a running sum."""

    def call():
        outputs[0][...] = outputs[1][...] = inputs[0] + inputs[1]

    return call


def _bound():
    return steps.bound([[1, 2]] * 2, [[1, 2]] * 2, 1, _accumulate)


def _copied():
    inputs, outputs = np.ones((2, 2, 1, 2), np.float32)
    return steps.copied(inputs, outputs, 1, _accumulate(inputs, outputs))


@pytest.mark.parametrize("start", [_bound, _copied])
def test_a_peer_carries_its_state_from_zero(start):
    inputs = subjects.uniform(5, 2)
    entry = standings.enter(start, inputs, 1.01 * inputs.cumsum(0))
    assert entry.db == pytest.approx(40, abs=0.1)
    assert steps.race(0, {"peer": entry.step}, inputs)["peer"].shape == (1,)


def test_a_state_survives_where_a_runtime_reuses_an_input():
    x, y, a, b = np.ones((4, 1), np.float32)

    def call():
        """Delays by two steps, and leaves each new state in the other's input."""
        y[...] = b
        b[...] = x

    step = steps.copied([x, a, b], [y, b, a], 2, call)
    inputs = np.float32([[1], [2], [3], [4]])
    assert steps.run(step, inputs).ravel().tolist() == [0, 0, 1, 2]


def _swap(inputs, outputs):
    """A runtime whose model has two inputs and outputs, and no state."""

    def call():
        outputs[0][...], outputs[1][...] = inputs[1], inputs[0]

    return call


def _bound_pair():
    return steps.bound([[1, 1], [2]], [[2], [1, 1]], 0, _swap)


def _copied_pair():
    inputs = [np.ones((1, 1), np.float32), np.ones(2, np.float32)]
    outputs = [x.copy() for x in reversed(inputs)]
    return steps.copied(inputs, outputs, 0, _swap(inputs, outputs))


@pytest.mark.parametrize("start", [_bound_pair, _copied_pair])
def test_ports_lie_end_to_end_and_the_worst_output_counts(start):
    inputs = subjects.uniform(5, 3) * np.float32([1e-3, 1, 1])
    expected = inputs[:, [1, 2, 0]] * [1, 1, 1.01]
    assert standings.enter(start, inputs, expected).db > 90
    worst = standings.enter(start, inputs, expected, cuts=[2]).db
    assert worst == pytest.approx(40, abs=0.1)


# Its nodes and ports are out of order, and it has a constant and an unwanted output.
SPEECH_MODEL = """
<ir_version: 7, opset_import: ["" : 13]>
sums (float[N, 2] old, bool adds, float[N, 2] x)
    => (float[N, 2] new, float[N, 2] unwanted, float[N, 2] y) {
  y = Neg(new)
  unwanted = Abs(x)
  new = If(adds) <
    then_branch = a () => (float[N, 2] sum) { sum = Add(old, x) },
    else_branch = b () => (float[N, 2] same) { same = Identity(x) }
  >
}
"""


def test_a_speech_case_is_readied_for_the_peers(lab):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxsim")

    folder = lab.shared / "cases/speech/sums"
    folder.mkdir(parents=True)
    onnx.save(onnx.parser.parse_model(SPEECH_MODEL), folder / "model.onnx")
    x = subjects.uniform(5, 2)
    np.savez(folder / "input.npz", x=x[:, None])
    facts = {"model": "model.onnx", "flags": [], "outputs": ["y"]}
    facts |= {"state": {"old": "new"}, "constants": {"adds": True}}
    (folder / "case.json").write_text(json.dumps(facts))

    (case,) = speech_cases.cases(lab)
    inputs = case.inputs(["x"])
    try:
        outputs = speech_cases.reference(case, inputs)
    except page.UnavailableError as reason:
        pytest.skip(str(reason))
    assert speech_cases.rows(outputs) == pytest.approx(-x.cumsum(0))
    original = speech_cases.onnx_file(lab, case, inputs, outputs)
    files = onnx_files.with_simplified(lab, original)
    for file in files.values():
        assert steps.run(onnxruntime.start(file), x) == pytest.approx(-x.cumsum(0))
    nodes = onnx.load(files["simplified"].path).graph.node
    assert [node.op_type for node in nodes] == ["Add", "Neg"]


def test_a_peer_gets_the_work_and_takes_turns_with_us(lab):
    ours = subjects.product(lab, np.tril(np.ones((8, 16), np.float32), 4))
    times = lab.race(0, {"ours": ours, "peer": {**ours, "peer": lab.peer("opus")}})
    assert times["peer"] == pytest.approx([5] * len(times["ours"]))
    assert times["ours"].min() > 0


def test_a_peer_may_decline(lab):
    with pytest.raises(page.UnavailableError, match="declines the task 'barrier'"):
        lab.race(0, {0: {"task": "barrier", "peer": lab.peer("opus")}})


@pytest.mark.parametrize("task", ["step", "batch", "run", "load"])
def test_each_way_of_running_a_model(lab, task):
    step = subjects.matrix_step(lab, subjects.uniform(8, 8), "fixed16")
    work = {**step, "task": task, "count": 2, "threads": 2, "isa": "scalar"}
    assert lab.race(0, {0: work}, "steps")[0].min() > 0


def test_real_traces_become_a_chart(tmp_path):
    pytest.importorskip("matplotlib")
    script = ROOT / "tools/benchmarks/chart_traces.py"
    command = [sys.executable, script, "--programs", PROGRAMS, "--charts", tmp_path]
    subprocess.run(command, check=True)
    chart = (tmp_path / "slicing.svg").read_text()
    assert len(re.findall(r"(A barrier after each|Sliced): [\d.,]+ µs", chart)) == 2


def test_the_command_changes_only_what_it_measures(lab, tmp_path):
    pytest.importorskip("matplotlib")
    copy = Path(shutil.copy(ROOT / "docs/performance.md", tmp_path))
    before = copy.read_text()
    command = [sys.executable, ROOT / "tools/benchmarks/update_page.py", "--effort=0"]
    command += ["--programs", PROGRAMS, "--page", copy]
    command += ["--peers", tmp_path, "--shared", tmp_path]
    command += ["vocoder", "sparsity", "int8", "drop_in"]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    after = copy.read_text()
    section = re.compile("begin sparsity.*end sparsity", re.DOTALL)
    assert section.sub("", after) == section.sub("", before)
    assert "charts/sparsity.svg" in section.search(after)[0]
    assert lab.label in (tmp_path / "charts/sparsity.svg").read_text()
    assert "int8:\n| int8, 1152x384" in printed.stdout
    assert "drop_in: skipped" in printed.stdout


def test_the_page_has_a_place_for_every_section():
    pytest.importorskip("matplotlib")
    from update_page import ON_THE_PAGE, PRINTED

    text = (ROOT / "docs/performance.md").read_text()
    assert re.findall(r"<!-- begin (\w+)", text) == [s.__name__ for s in ON_THE_PAGE]
    others = text.partition("## Other measurements")[2]
    assert re.findall(r"\n\| `(\w+)` \|", others) == [s.__name__ for s in PRINTED]
