"""What is recorded beside a model."""

import zlib
from pathlib import Path

import numpy as np

STEPS = 12


class Case:
    """The model is at `path`, whose stem seeds all that is random."""

    def __init__(self, path: Path):
        self.path = path
        self.name = path.name.split(".")[0]
        self.random = np.random.default_rng(zlib.crc32(self.name.encode()))

    def uniform(self, *shape, limit=1.0):
        return self.random.uniform(-limit, limit, shape).astype(np.float32)

    def randomise(self, model):
        """Gives a Keras model weights with which every gate and bias matters."""
        for weights in model.weights:
            if "float" in str(weights.dtype):
                values = self.uniform(*weights.shape, limit=0.5)
                weights.assign(values + 1 if "variance" in weights.name else values)
        return model

    def expect(self, inputs, outputs, flags="", least_db=90, suffix=""):
        """Both have a row for each step."""
        inputs, outputs = np.float32(inputs), np.float32(outputs)
        self._save(
            suffix,
            flags,
            input=inputs.reshape(len(inputs), -1),
            expected=outputs.reshape(len(inputs), -1),
            least_db=least_db,
        )

    def expect_refusal(self, words, flags="", suffix=""):
        self._save(suffix, flags, refusal=words)

    def _save(self, suffix, flags, **arrays):
        np.savez_compressed(
            self.path.with_name(f"{self.name}{suffix}.npz"),
            model=self.path.name,
            flags=np.array(flags.split(), str),
            **arrays,
        )
