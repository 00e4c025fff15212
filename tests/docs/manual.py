"""Splits the manual's pages into fenced samples and prose."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = sorted(ROOT.glob("docs/*.md"))
EXAMPLES = sorted(ROOT.glob("examples/**/README.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *EXAMPLES, *DOCS]

_FENCED = re.compile(
    r"^ *(?P<fence>`{3,}|~{3,})(?P<language>[^\n]*)\n(?P<text>.*?)^ *(?P=fence)$",
    re.DOTALL | re.MULTILINE,
)


@dataclass(frozen=True)
class Sample:
    page: Path
    line: int  # That of its first line of text.
    language: str
    text: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"


def _samples_in(page):
    text = page.read_text()
    for block in _FENCED.finditer(text):
        line = text.count("\n", 0, block.start("text")) + 1
        yield Sample(page, line, block["language"], block["text"])


SAMPLES = [sample for page in PAGES for sample in _samples_in(page)]


def samples(*languages):
    return [sample for sample in SAMPLES if sample.language in languages]


def prose(page):
    return _FENCED.sub("", page.read_text())
