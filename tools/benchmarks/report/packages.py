"""Imports the optional Python packages, with their telemetry off."""

import importlib
import os
import sys
from typing import Any

from .page import UnavailableError


def need(module: str) -> Any:
    """A name that starts with a dot is a file in this folder."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # Importing OpenVINO sends an event, unless this package fails to import.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    try:
        return importlib.import_module(module, __package__)
    except ImportError as error:
        raise UnavailableError(f"it needs the package {error.name}") from error
