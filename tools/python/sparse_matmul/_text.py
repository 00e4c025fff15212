"""Text on its way to and from the C++ code, which takes it as bytes."""

import ast
import os
import re
import shlex
from typing import TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]

# A flag about one input, as the command writes it for pasting into a shell.
_QUOTED = r"(?: (?: '[^']*' | \\' )+ | \$'(?: [^'\\] | \\. )*' )"
_SETTING = rf"""
    --state [ =] {_QUOTED}
    | --time-axis [ =] (?: {_QUOTED} | [\w.:]+ ) = (?: -?\d+ | none )
"""
# Each match is a quoted name from the user's file, which stays as it is, or a run of
# such flags, or any other flag with whatever example follows it.
_FLAG = re.compile(
    rf"""
    "(?:[^"\\\n]|\\.)*"
    | (?<!\S) (?P<settings> (?: {_SETTING} ) (?: [ ] (?: {_SETTING} ) )* )
    | (?<!\S) --(?P<flag> bias | block | calibrate | dtype | emit-c | keep-diagonal
                        | layers | min-snr | set | shape | sparsity | state
                        | time-axis | keep-output | initial-state
                        | sample-rate | frame | hop | window | features | synthesis
                        | delay | fft | mel-range | quality ) (?![\w-])
      (?: [ ] (?P<example> IN=OUT | IN= | 2:4 ) )?
    """,
    re.VERBOSE,
)
_EXAMPLES = {"IN=OUT": "{IN: OUT}", "IN=": "{IN: None}", "2:4": "'2:4'"}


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
    if match["settings"] is not None:
        return _as_dicts(match["settings"])
    if match["flag"] is None:
        return match[0]
    return match["flag"].replace("-", "_") + "=" + _EXAMPLES.get(match["example"], "")


def _as_dicts(settings: str) -> str:
    """Turns --state 'a=p' --state 'b=' into state={'a': 'p', 'b': None}."""
    dicts: dict[str, dict[str, str | int | None]] = {}
    for setting in re.findall(_SETTING, settings, re.VERBOSE):
        flag, word = re.split("[ =]", setting, maxsplit=1)
        # A shell's $'...' has the escapes of Python's strings, but shlex lacks it.
        word = re.sub(
            r"^\$('(?:[^'\\]|\\.)*')",
            lambda m: shlex.quote(ast.literal_eval(m[1])),
            word,
        )
        name, _, value = shlex.split(word)[0].rpartition("=")
        if flag == "--state":
            dicts.setdefault("state", {})[name] = value or None
        else:
            axis = None if value == "none" else int(value)
            dicts.setdefault("time_axis", {})[name] = axis
    return ", ".join(f"{keyword}={values!r}" for keyword, values in dicts.items())
