"""Runs the pruning tutorial, which takes minutes. .ci/full runs this."""

import json
import subprocess
import sys
import wave
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "examples/pruning/tutorial.py"


def test_the_pruned_denoiser_keeps_its_quality(tmp_path):
    subprocess.run([sys.executable, TUTORIAL, "--output", tmp_path], check=True)
    results = json.loads((tmp_path / "results.json").read_text())
    gains = {result["name"]: result["gain_db"] for result in results}
    assert gains["dense"] >= 6
    assert gains["tuned_90"] >= gains["dense"] - 1
    assert gains["tuned_90"] > gains["cut_90"]

    inspect = ["-m", "sparse_matmul", "inspect", tmp_path / "tuned_90.smm", "--json"]
    layers = json.loads(subprocess.check_output([sys.executable, *inspect]))["layers"]
    assert len(layers) == 4
    assert all(layer["density"] < 0.105 for layer in layers)

    assert (tmp_path / "quality_and_speed.png").read_bytes().startswith(b"\x89PNG")
    with wave.open(str(tmp_path / "tuned_90.wav")) as audio:
        assert audio.getnframes() == 8 * audio.getframerate()
