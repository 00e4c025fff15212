"""Prunes PyTorch modules while they train, and exports them.

Example:
    from sparse_matmul.torch import Pruner, export

    pruner = Pruner(model, density=0.1, block="8x4", end=1000)
    for batch in batches:
        ...
        optimizer.step()
        pruner.step()
    export(model, example, "model.smm")
"""

from .._errors import explain_missing_torch

try:
    from ._export import export
    from ._pruner import Pruner
except ModuleNotFoundError as error:
    raise explain_missing_torch(error, "sparse_matmul.torch") from error

__all__ = ["Pruner", "export"]
