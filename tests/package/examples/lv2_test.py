"""The plug-in, in the host lv2file."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import nam_models as nam
import numpy as np
import pytest
from driver import uniform
from wav_files import RATE, read_wav, write_wav

PLUGIN = Path(os.environ["EXAMPLE"])
URI = "urn:sparse-matmul:amp"
PRESET = f"""
@prefix lv2: <http://lv2plug.in/ns/lv2core#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
<urn:test:lead> a <http://lv2plug.in/ns/ext/presets#Preset> ;
  lv2:appliesTo <{URI}> ; rdfs:label "Lead" ;
  <http://lv2plug.in/ns/ext/state#state> [ <{URI}#model> <lead.nam> ] .
"""


@pytest.mark.skipif(not shutil.which("lv2file"), reason="lv2file is not installed")
@pytest.mark.parametrize("rate", [RATE, 48000])
def test_plays_the_model_of_a_preset(rate):
    x = np.pad(write_wav(uniform(3000) / 2), (100, 0))[None]
    file, y = nam.wavenet(x, nam.array(4, 1, activation="Softsign"))
    file["weights"][-1] /= 8
    Path("lead.lv2").mkdir()
    Path("lead.lv2/manifest.ttl").write_text(PRESET)
    Path("lead.lv2/lead.nam").write_text(json.dumps(file | {"sample_rate": rate}))
    result = subprocess.run(
        ["lv2file", "-i", "in.wav", "-o", "out.wav", "-b", "100", "-P", "Lead", URI],
        env=os.environ | {"LV2_PATH": f"{PLUGIN.parents[1]}:{Path.cwd()}:/usr/lib/lv2"},
        capture_output=True,
        text=True,
        check=True,
    )
    np.testing.assert_allclose(read_wav(), y[0, 100:] / 8, atol=1e-4)
    assert ("is for 48000 Hz" in result.stderr) == (rate != RATE)


def test_exports_one_symbol_and_needs_no_parser_or_thread_library():
    def words(*command):
        return subprocess.check_output([*command, PLUGIN], text=True)

    assert words("nm", "-D", "--defined-only", "-j").split() == ["lv2_descriptor"]
    for library in "protobuf", "onnx", "zip", "tbb":
        assert f"lib{library}" not in words("readelf", "-d")
