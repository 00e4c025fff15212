"""Text on its way to and from the C++ code, which takes it as bytes."""

import os
import re
import shlex
from typing import TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]

# Each match is a quoted name from the user's file, which stays as it is, or one
# of the command's flags with whatever example follows it.
_FLAG = re.compile(
    r"""
    "(?:[^"\\\n]|\\.)*"
    | (?<!\S) --(?P<flag> bias | block | calibrate | dtype | keep-diagonal | layers
                        | min-snr | set | shape | sparsity | state ) (?![\w-])
      (?: [ ] (?P<example> IN=OUT | IN= | 2:4 | '.*'$ ) )?
    """,
    re.MULTILINE | re.VERBOSE,
)
_EXAMPLES = {"IN=OUT": "{IN: OUT}", "IN=": "{IN: None}"}


def encode_path(path: StrPath, argument: str) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"{argument} must be a path, not {type(path).__name__}")
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"{argument}: the path holds a null character")
    return encoded


def encode_name(name: str, argument: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"{argument}: a name must be a string, not {name!r}")
    return name.encode(errors="surrogateescape")


def decode_name(name: bytes) -> str:
    return name.decode(errors="surrogateescape")


def decode_message(message: bytes) -> str:
    """Returns an error or a report, with keywords where the command has flags."""
    return _FLAG.sub(_as_keyword, message.decode(errors="backslashreplace"))


def _as_keyword(match: re.Match[str]) -> str:
    if match["flag"] is None:
        return match[0]
    keyword = match["flag"].replace("-", "_") + "="
    example = match["example"]
    if example is None:
        return keyword
    return keyword + (_EXAMPLES.get(example) or repr(shlex.split(example)[0]))
