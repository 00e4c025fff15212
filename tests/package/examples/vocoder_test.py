"""sparse-matmul-vocoder, on generated weights and on Lyra's."""

import gzip
import os
import pty
import re
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from driver import snr_db, uniform, usable_isas
from vocoder_oracle import FILTERS, FRAME, spectral_distance, synthesise
from wav_files import read_wav, write_float_wav, write_wav

LYRA = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "data/lyra"
SHAPES = {
    "conv1d": (12, 3 * FILTERS),
    **{f"conditioning_stack_{level}": (12, 24) for level in range(3)},
    **{f"transpose_{level}": (24, 12) for level in range(3)},
    "conv_cond": (16, 12),
    "conv_to_gates": (60, 16),
    "ar_to_gates": (60, 4),
    "gru_layer": (60, 20),
    "proj": (16, 20),
    **dict.fromkeys(("mix", "means", "scales"), (12, 16)),
}


def layer_file(name, part):
    return Path(f"weights/lyra_16khz_{name}_{part}.raw.gz")


def write_layer(name, shape):
    """Returns the matrix and bias that the files stand for."""
    random = np.random.default_rng(list(name.encode()))
    # Loud samples, and strong feedback from them, let a mistake in either show.
    gain = {"means": 40, "scales": 4, "ar_to_gates": 4}.get(name, 2)
    parts = {
        "weights": random.normal(0, gain / np.sqrt(shape[1]), shape).astype("<f4"),
        "mask": (random.random(shape) < 0.6).astype("<f4"),
        "bias": random.normal(0, 0.3, shape[0]).astype("<f4"),
    }
    for part, values in parts.items():
        layer_file(name, part).write_bytes(gzip.compress(values.tobytes()))
    return (parts["weights"] * parts["mask"]).astype(float), parts["bias"]


@pytest.fixture(name="layers", autouse=True)
def _generated_weights_and_input(_in_empty_folder):
    Path("weights").mkdir()
    write_wav(uniform(2 * FRAME) / 4)
    return {name: write_layer(name, shape) for name, shape in SHAPES.items()}


def vocode(*flags, weights="weights", source="in.wav", output="out.wav", **options):
    command = [os.environ["EXAMPLE"], weights, source, output, *flags]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(command, text=True, check=False, **options)


def vocoded(*flags, **options):
    result = vocode(*flags, **options)
    assert result.returncode == 0, result.stderr
    return read_wav() * 32768


def refusal(**files):
    """Returns the message, having checked that no file changed or appeared."""

    def snapshot():
        return {path: path.read_bytes() for path in Path().glob("*.*")}

    before = snapshot()
    result = vocode(**files)
    assert (result.returncode, result.stdout) == (1, "")
    assert snapshot() == before
    (message,) = re.sub(r"Synthesised \d+%\n", "", result.stderr).splitlines()
    return message.removeprefix("sparse-matmul-vocoder: ")


def test_follows_the_definition_sample_for_sample(layers):
    # Long enough for every delay to fill, and with a last frame that is not whole.
    speech = 32768 * write_wav(uniform(11 * FRAME - 1) * np.linspace(0, 1, 7039) ** 8)
    expected = synthesise(layers, speech, seed=5)
    assert len(expected) == 10 * FRAME
    assert snr_db(expected, vocoded("--dtype", "float32", "--seed", "5")) > 70


def test_fixed16_stays_near_float32():
    exact = vocoded("--dtype", "float32")
    error = np.abs(vocoded("--dtype", "fixed16") - exact)
    # Now and then rounding tips a draw to another component.
    assert error.max() > 0
    assert np.median(error) < 0.005 * exact.std()


def test_the_seed_alone_decides_the_audio():
    first = vocoded("--seed", "1")
    for isa in usable_isas():
        env = os.environ | {"SPARSE_MATMUL_ISA": isa}
        assert np.array_equal(vocoded("--seed", "1", "--threads", "2", env=env), first)
    assert not np.array_equal(vocoded("--seed", "4294967295"), first)


def test_reports_sparse_progress_and_the_real_time_factor():
    write_wav(uniform(40 * FRAME))
    result = vocode()
    assert re.findall(r"(\d+)%\n", result.stderr) == ["25", "50", "75", "100"]
    assert re.match(r"Real-time factor: [\d.]+ \(1.60 s of speech in", result.stdout)


def test_keeps_progress_to_one_line_of_a_terminal():
    screen, terminal = pty.openpty()
    assert vocode(stderr=terminal).returncode == 0
    os.close(terminal)
    shown = b""
    while not shown.endswith(b"\n"):
        shown += os.read(screen, 999)
    os.close(screen)
    assert shown == b"\rSynthesised 50%\rSynthesised 100%\r\n"


@pytest.mark.parametrize(
    ("samples", "header", "cause"),
    [
        (FRAME, {"rate": 44100}, "its sample rate is 44100 Hz; resample it to 16000"),
        (2 * FRAME, {"channels": 2}, "it has 2 channels; mix it down to one"),
        (0, {}, "it has 0 samples, but one frame takes 640"),
        (FRAME - 1, {}, "it has 639 samples, but one frame takes 640"),
    ],
)
def test_refuses_audio_that_it_cannot_use(samples, header, cause):
    write_wav(np.zeros(samples), **header)
    assert refusal().startswith(f"in.wav: {cause}")


def test_refuses_input_that_is_not_audio():
    assert refusal(source="absent.wav").startswith("absent.wav: ")
    Path("in.wav").write_text("Not a sound.")
    assert refusal().startswith("in.wav: ")
    write_float_wav(np.r_[np.zeros(FRAME + 9), np.nan, np.zeros(FRAME)])
    assert refusal() == "in.wav: NaN or infinity near sample 640"


def test_names_missing_and_corrupt_weights():
    assert "absent/lyra_16khz_conv1d_weights.raw.gz" in refusal(weights="absent")
    proj = layer_file("proj", "weights")
    proj.write_bytes(proj.read_bytes()[:-20])
    assert refusal().startswith(f"{proj}: ")


@pytest.mark.parametrize(
    ("name", "shape", "cause"),
    [
        ("proj", (16, 21), 'layer "proj": it takes 1 x 21 values, but is given 20'),
        ("conv_to_gates", (63, 16), "conv_to_gates has 63 rows, but gru_layer has 60"),
    ],
)
def test_names_a_layer_that_does_not_fit(name, shape, cause):
    write_layer(name, shape)
    assert refusal() == f"weights: {cause}"


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("absent/out.wav", "No such file or directory"),
        ("in.wav/out.wav", "Not a directory"),
        ("weights", "Is a directory"),
        pytest.param("x" * 300, "File name too long", id="long"),
        ("./in.wav", "the output would overwrite the input"),
    ],
)
def test_refuses_a_bad_output_before_it_synthesises_anything(output, cause):
    assert refusal(output=output) == f"{output}: {cause}"
    assert "Synthesised" not in vocode(output=output).stderr


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
def test_refuses_a_read_only_output():
    Path("out.wav").touch(0o444)
    assert refusal() == "out.wav: Permission denied"


def test_trying_the_output_changes_no_file():
    Path("out.wav").write_text("An older recording.")
    assert "absent/" in refusal(weights="absent")
    Path("out.wav.part").write_text("Another program's.")
    assert "absent/" in refusal(weights="absent")


def test_writes_to_a_device():
    assert vocode(output=os.devnull).returncode == 0


def test_an_unknown_isa_is_not_blamed_on_the_weights():
    message = refusal(env=os.environ | {"SPARSE_MATMUL_ISA": "mmx"})
    assert message.startswith("SPARSE_MATMUL_ISA names 'mmx'")
    assert "scalar" in message


def test_a_failed_write_leaves_the_old_output_whole():
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    vocoded()
    assert refusal(preexec_fn=limit_file_size).startswith("out.wav: ")
    assert not np.array_equal(read_wav() * 32768, vocoded("--seed", "1"))


@pytest.mark.parametrize("flag", ["--dtype=int4", "--threads=0", "--seed=-1"])
def test_refuses_bad_usage(flag):
    result = vocode(flag)
    assert result.returncode == 2
    assert flag.split("=")[0] in result.stderr


@pytest.mark.skipif(not LYRA.exists(), reason=f"no trained weights at {LYRA}")
@pytest.mark.parametrize("dtype", ["fixed16", "float32"])
def test_resynthesises_speech_with_lyras_weights(dtype):
    speech = LYRA / "speech.wav"
    audio = vocoded("--dtype", dtype, weights=LYRA / "vocoder", source=speech)
    assert spectral_distance(read_wav(speech) * 32768, audio) <= 0.78
