"""The manual's links lead to files and headings that exist, and it stays short."""

import re

import pytest
from manual import DOCS, EXAMPLES, PAGES, ROOT, prose


def links(page):
    """Each as a path and an anchor, apart from those that leave the checkout."""
    text = re.sub(r"`[^`]*`", "code", prose(page))
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", text):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda p: str(p.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not (path.is_relative_to(ROOT) and path.exists())
        or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_readme_links_to_every_page():
    assert set(DOCS) <= {path for path, _ in links(ROOT / "README.md")}


def test_the_manual_stays_short():
    """Before adding, see what can go, or what an error message can say."""
    pages = [ROOT / "README.md", *DOCS]
    assert len(pages) <= 15
    assert sum(len(page.read_text().split()) for page in pages + EXAMPLES) <= 18_000
