"""What the tests of the packaged library share."""

import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
# The model whose outputs app/ and c_app/ know.
MODEL = ROOT / "tests/layers/model/testdata/format_1.smm"


def run(*command, **variables):
    """Returns the standard output of a command that must succeed."""
    result = subprocess.run(
        [str(word) for word in command],
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout
