"""The plug-in, in the host jalv, on a JACK server with no sound card."""

import contextlib
import ctypes
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import nam_models as nam
import numpy as np
import pytest
from driver import snr_db, uniform

PLUGIN = Path(os.environ["EXAMPLE"])
URI = "urn:sparse-matmul:amp"
FRAMES = 256
# Every period has the same input, so that timing does not matter.
AUDIO = uniform(FRAMES) / 2
PREFIXES = """
@prefix lv2: <http://lv2plug.in/ns/lv2core#> .
@prefix pset: <http://lv2plug.in/ns/ext/presets#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix state: <http://lv2plug.in/ns/ext/state#> .
"""


def write_preset(name, rate, channels):
    """Returns what a period should sound like."""
    file, y = nam.wavenet(np.tile(AUDIO, (1, 2)), nam.array(channels, 1))
    folder = Path(f"{name}.lv2")
    folder.mkdir()
    (folder / "amp.nam").write_text(json.dumps(file | {"sample_rate": rate}))
    (folder / "manifest.ttl").write_text(
        f"{PREFIXES} <urn:test:{name}> a pset:Preset ; lv2:appliesTo <{URI}> ;"
        f' rdfs:label "{name}" ; state:state [ <{URI}#model> <amp.nam> ] .'
    )
    return y[0, FRAMES:]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


class Cable:
    """A client that plays AUDIO into the plug-in, and keeps what came back last."""

    def __init__(self):
        self.jack = jack = ctypes.CDLL("libjack.so.0")
        jack.jack_client_open.restype = ctypes.c_void_p
        jack.jack_port_register.restype = ctypes.c_void_p
        jack.jack_port_get_buffer.restype = ctypes.POINTER(ctypes.c_float * FRAMES)
        no_start = 1
        self.client = ctypes.c_void_p(
            wait_for(lambda: jack.jack_client_open(b"cable", no_start, None))
        )
        kind = b"32 bit float mono audio"
        ports = [
            ctypes.c_void_p(jack.jack_port_register(self.client, name, kind, flag, 0))
            for name, flag in ((b"in", 1), (b"out", 2))
        ]
        self.heard = np.zeros(FRAMES)

        @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint32, ctypes.c_void_p)
        def process(frames, _):
            back, out = (jack.jack_port_get_buffer(p, frames)[0] for p in ports)
            self.heard = np.array(back)
            out[:] = AUDIO.tolist()
            return 0

        self.process = process
        jack.jack_set_process_callback(self.client, process, None)
        jack.jack_activate(self.client)

    def connect(self, source, target):
        wait_for(lambda: self.jack.jack_connect(self.client, source, target) == 0)

    def close(self):
        self.jack.jack_client_close(self.client)


@pytest.mark.skipif(
    not (shutil.which("jalv") and shutil.which("jackd")),
    reason="jalv and jackd are not installed. .ci/full lv2 does that",
)
def test_plays_one_preset_and_then_another(monkeypatch):
    sounds = {
        "clean": write_preset("clean", 44100, 3),
        "lead": write_preset("lead", 48000, 8),
    }
    monkeypatch.setenv("JACK_DEFAULT_SERVER", f"test{os.getpid()}")
    monkeypatch.setenv("LV2_PATH", f"{PLUGIN.parents[1]}:{Path.cwd()}:/usr/lib/lv2")
    server = "jackd", "-r", "-S", "-d", "dummy", "-r", "44100", "-p", str(FRAMES)
    with (
        running(*server),
        contextlib.closing(Cable()) as cable,
        Path("log").open("w") as log,
        running("jalv", "-n", "amp", URI, stdin=subprocess.PIPE, stderr=log) as host,
    ):
        cable.connect(b"cable:out", b"amp:in")
        cable.connect(b"amp:out", b"cable:in")
        wait_for(lambda: np.array_equal(cable.heard, AUDIO))
        for name, sound in sounds.items():
            print(f"preset urn:test:{name}", file=host.stdin, flush=True)
            wait_for(lambda sound=sound: snr_db(sound, cable.heard) > 100)
        host.stdin.close()
    warnings = Path("log").read_text()
    assert "lead.lv2/amp.nam is for 48000 Hz, but the host runs at 44100" in warnings
    assert "clean.lv2" not in warnings


def test_exports_one_symbol_and_needs_no_parser_or_thread_library():
    def words(*command):
        return subprocess.check_output([*command, PLUGIN], text=True)

    assert words("nm", "-D", "--defined-only", "-j").split() == ["lv2_descriptor"]
    for library in "protobuf", "onnx", "zip", "tbb":
        assert f"lib{library}" not in words("readelf", "-d")
