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

try:
    from ._export import export
    from ._pruner import Pruner
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError(
        "sparse_matmul.torch needs PyTorch. Install sparse-matmul with its torch "
        "extra, as in: pip install '.[torch]'",
        name=error.name,
    ) from error

__all__ = ["Pruner", "export"]
