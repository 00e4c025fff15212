"""Has inspect write a page, and reads it back as a tree."""

import base64
import io
import struct
import zlib
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import TreeBuilder

import numpy as np
from checkpoints import convert_tensors
from driver import succeed, uniform
from PIL import Image

# Each name as a model holds it, and as a reader should see it.
AWKWARD_NAMES = {
    b"<script>document.title = 'ran'</script>": None,
    b'"><img src=x.png onerror=alert(1)>': None,
    b"' onmouseover='alert(1)": None,
    b"</a></th></table></figure><!--": None,
    b"&amp; &#60; & %s %n $0 \\": None,
    "слой/层/🙂".encode(): None,
    b"a\0b\n\x1b[2J\x7f": r"a\u0000b\u000a\u001b[2J\u007f",
    "a\u202eb\x85\u2066".encode(): r"a\u202eb\u0085\u2066",
    b"\xff<b>\xe2\x82<i>\xc3": "\ufffd<b>\ufffd<i>\ufffd",
    b"first" + b"<" * 9000 + b"last": f"first{'<' * 75}…{'<' * 76}last",
    ("层" * 100).encode(): f"{'层' * 26}…{'层' * 27}",
}
SHOWN_NAMES = [shown or name.decode() for name, shown in AWKWARD_NAMES.items()]


class _Parser(HTMLParser):
    """Requires every element to be closed, in order."""

    VOID = frozenset({"img", "link", "meta"})

    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, dict(attrs))
        if tag in self.VOID:
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


def parse(contents):
    parser = _Parser()
    parser.feed(contents.decode())
    parser.close()
    return parser.tree.close()


def write_page(*flags, model="m.smm", **options):
    """Writes page.html, and returns its root."""
    succeed("inspect", model, "--html", "page.html", *flags, **options)
    return parse(Path("page.html").read_bytes())


def text(element):
    return "".join(element.itertext()).replace("\xa0", " ")


def table(page, section):
    """A dictionary for each row, by the headings."""
    headings, *rows = (
        [text(cell) for cell in row]
        for row in page.iterfind(f".//section[@id='{section}']//tr")
    )
    return [dict(zip(headings, row, strict=True)) for row in rows]


def notes(page):
    return " ".join(map(text, page.iterfind(".//p[@class='note']")))


def cards(page):
    return page.findall(".//figure")


def figures(card):
    labels, values = (map(text, card.iter(tag)) for tag in ("dt", "dd"))
    return dict(zip(labels, values, strict=True))


def pixels(card, kind="mask"):
    """One of a card's pictures, as [rows, columns, RGBA]."""
    header, data = card.find(f".//img[@class='{kind}']").get("src").split(",")
    assert header == "data:image/png;base64"
    png = io.BytesIO(base64.b64decode(data, validate=True))
    return np.asarray(Image.open(png, formats=["PNG"]).convert("RGBA"))


def convert_with_names(names):
    """Writes m.smm, a chain of layers whose names may be any bytes."""
    stand_ins = [chr(ord("A") + i) * len(name) for i, name in enumerate(names)]
    convert_tensors(
        {f"{name}.weight": uniform(4, 4) for name in stand_ins},
        ",".join(f"linear:{name}" for name in stand_ins),
    )
    body = Path("m.smm").read_bytes()[:-4]
    for stand_in, name in zip(stand_ins, names, strict=True):
        length = struct.pack("<I", len(name))
        body = body.replace(length + stand_in.encode(), length + name)
    Path("m.smm").write_bytes(body + struct.pack("<I", zlib.crc32(body)))
