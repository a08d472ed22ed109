"""The built site, in a real browser."""

import functools
import http.server
import shutil
import threading
from urllib.parse import unquote, urlparse

import pytest
import yaml
from playwright.sync_api import sync_playwright

from grokking_book.chapters import BOOK

pytestmark = pytest.mark.site
SITE = BOOK.parent / "_build" / "html"
CONTENTS = yaml.safe_load((BOOK.parent / "_toc.yml").read_text())
PAGES = [
    "book/index",
    *(entry["file"].removesuffix(".ipynb") for part in CONTENTS["parts"] for entry in part["chapters"]),
]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def address():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=SITE)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.mark.parametrize("name", PAGES)
def test_a_page_works_on_a_phone_with_no_other_server(browser, address, name):
    page, outside = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.route(
        lambda url: not url.startswith(address), lambda route: (outside.append(route.request.url), route.abort())
    )
    page.goto(f"{address}{name}.html")
    if page.locator("article .math").count():
        page.wait_for_selector("article mjx-container", state="attached")
    assert not page.locator("mjx-merror").count()
    assert not page.locator("article img:not([alt])").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for link in page.eval_on_selector_all("article a[href]", "links => links.map(link => link.href)"):
        assert not link.startswith(address) or (SITE / unquote(urlparse(link).path[1:])).exists(), link
    for box in page.locator(".explorer").all():
        pictures = []
        for stop in range(box.locator("img").count()):
            box.locator("input").fill(str(stop))
            pictures.append(box.locator("img:visible").get_attribute("src"))
        assert len(set(pictures)) == len(pictures) > 1
    page.locator("button.primary-toggle:visible").first.click()
    page.locator("nav a:visible", has_text="Scorecard").first.click(trial=True)
    assert not outside
    assert (SITE / f"{name}.html").stat().st_size < 4e6
    page.close()
