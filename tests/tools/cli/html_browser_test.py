"""The page of inspect --html, as headless Chromium shows it."""

import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from driver import convert
from html_page import AWKWARD_NAMES, SHOWN_NAMES, convert_with_names, write_page
from PIL import Image

THEMES = ["light", "dark"]


@pytest.fixture(name="browser", scope="module")
def _browser():
    missing = "install chromium, chromium-driver and python3-selenium"
    webdriver = pytest.importorskip("selenium.webdriver", reason=missing)
    driver = shutil.which("chromedriver")
    if driver is None:
        pytest.skip(missing)
    options = webdriver.ChromeOptions()
    options.add_argument("--headless")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # It refuses to start as root with one.
    options.set_capability(
        "goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"}
    )
    service = webdriver.chrome.service.Service(driver)
    with webdriver.Chrome(service=service, options=options) as browser:
        yield browser


def show(browser, width=1280, theme="light"):
    """Opens page.html, which must log nothing and ask for nothing."""
    browser.get("about:blank")
    for log in ("browser", "performance"):
        browser.get_log(log)
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride",
        {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False},
    )
    browser.execute_cdp_cmd(
        "Emulation.setEmulatedMedia",
        {"features": [{"name": "prefers-color-scheme", "value": theme}]},
    )
    address = Path("page.html").resolve().as_uri()
    browser.get(address)
    assert browser.get_log("browser") == []
    events = [
        json.loads(entry["message"])["message"]
        for entry in browser.get_log("performance")
    ]
    requests = [
        event["params"]["request"]["url"]
        for event in events
        if event["method"] == "Network.requestWillBeSent"
    ]
    assert [url for url in requests if not url.startswith("data:")] == [address]


def each(browser, selector, expression):
    return browser.execute_script(
        f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})",
        selector,
    )


@pytest.mark.parametrize("width", [320, 600, 920, 1280])
def test_awkward_names_stay_text_and_fit_the_screen(browser, width):
    convert_with_names(list(AWKWARD_NAMES))
    write_page("--threads", 4, "--exact-threads")
    show(browser, width)
    assert browser.title == "m.smm · sparse-matmul"
    assert each(browser, "figcaption", "e.textContent") == SHOWN_NAMES
    assert each(browser, "#layers a", "e.textContent") == SHOWN_NAMES
    loaded = each(browser, "img", "e.naturalWidth > 0")
    assert loaded == [True] * 2 * len(SHOWN_NAMES)
    assert each(browser, "html, .panel", "e.scrollWidth - e.clientWidth") == [0] * (
        3 + len(SHOWN_NAMES)
    )


@pytest.mark.parametrize("theme", THEMES)
def test_blocks_and_a_diagonal_stand_out_on_the_screen(browser, theme):
    weights = np.eye(1024, dtype=np.float32)
    weights[:256, 512:] = 1
    convert(weights, "--sparsity", 0.5, "--block", "4x4", "--keep-diagonal")
    write_page()
    show(browser, theme=theme)
    png = browser.find_element("css selector", ".mask").screenshot_as_png
    screen = np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)
    background = screen[-20, 20]
    assert (background.mean() > 128) == (theme == "light")
    marked = np.abs(screen - background).max(axis=2) > 100
    assert marked[5:75, 165:315].all()
    for row in range(5, 315):
        assert marked[row, row - 2 : row + 3].any()
    assert not marked[170:315, 5:150].any()


def test_a_wide_mask_shrinks_to_a_phone(browser):
    convert(np.ones((1, 2000), np.float32))
    write_page()
    show(browser, 320)
    ((right, height),) = each(
        browser, ".mask", "[e.getBoundingClientRect().right, e.height]"
    )
    assert right < 320
    assert height >= 16
