"""Rewrites the marked sections of a Markdown page, and nothing else in it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path


class ReportError(Exception):
    """A failure, with a message for the user."""


class UnavailableError(Exception):
    """This machine lacks something that a section needs."""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = "|---" + "|--:" * (len(header) - 1) + "|"
    top, *rest = ("| " + " | ".join(cells) + " |" for cells in (header, *rows))
    return "\n".join([top, rule, *rest])


def _around(page: Path, name: str) -> tuple[str, str]:
    """What comes before and after a section's text, the markers included."""
    text = page.read_text(encoding="utf-8")
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    if (
        text.count(begin) != 1
        or text.count(end) != 1
        or text.index(begin) > text.index(end)
    ):
        raise ReportError(f"{page} needs one '{begin}' and then one '{end}'")
    return text[: text.index(begin)] + begin, text[text.index(end) :]


def update(page: Path, sections: Mapping[str, Callable[[], str]]) -> None:
    """Replaces each section with what its function returns, as soon as it does.

    A section whose function raises UnavailableError keeps its text.
    """
    for name in sections:
        _around(page, name)  # Fails now, and not after minutes of measuring.
    for name, make in sections.items():
        try:
            text = make()
        except UnavailableError as reason:
            print(f"{name}: left as it is, because {reason}", flush=True)
            continue
        before, after = _around(page, name)
        draft = page.with_name(f".{page.name}.new")
        draft.write_text(f"{before}\n\n{text}\n\n{after}", encoding="utf-8")
        draft.replace(page)
        print(f"{name}: updated", flush=True)


def show(sections: Mapping[str, Callable[[], str]]) -> None:
    """Prints each section, for those that have no place on the page."""
    for name, make in sections.items():
        try:
            print(f"{name}:\n{make()}", flush=True)
        except UnavailableError as reason:
            print(f"{name}: skipped, because {reason}", flush=True)
