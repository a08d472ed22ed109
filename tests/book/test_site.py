"""The built site, in a real browser."""

import functools
import io
import re
from urllib.parse import unquote, urlparse

import nbformat
import numpy as np
import pytest
import yaml
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_notebook, new_output
from PIL import Image
from playwright.sync_api import expect

from grokking_book import catalogue
from grokking_book.cli import chapters
from grokking_book.cli.chapters import BOOK
from grokking_book.display import verdicts
from grokking_book.display.figure import WIDTH
from grokking_book.lookup import config_of

pytestmark = pytest.mark.site
SITE = BOOK.parent / "_build" / "html"
CONTENTS = yaml.safe_load((BOOK.parent / "_toc.yml").read_text(encoding="utf-8"))
PAGES = [
    "book/index",
    *(entry["file"].removesuffix(".ipynb") for part in CONTENTS["parts"] for entry in part["chapters"]),
]
LESSONS = [name for name in PAGES if re.match(r"book/\d", name)]
# These draw the task or a rule of arithmetic, and no run.
NO_RUN = {
    "book/00_the_model": 1,
    "book/01_task_construction": 7,
    "book/03_shot_scaling": 1,
    "book/05_circle_of_circles": 1,
    "book/06_implicit_reasoning": 1,
}
# What is cut off sideways, and has no cue above it or cannot be scrolled by touch and by keyboard.
CUT_OFF = """() => [...document.querySelectorAll("article *:not(mjx-container *, input, select)")].filter(box => {
  const overflow = getComputedStyle(box).overflowX, cue = box.previousElementSibling;
  if (overflow == "visible" || !box.checkVisibility() || box.clientWidth < 2) return false;
  const cued = Boolean(cue?.matches(".scroll-cue") && cue.checkVisibility());
  return box.scrollWidth > box.clientWidth + 1 ? !(cued && overflow == "auto" && box.tabIndex == 0) : cued;
}).map(box => box.outerHTML.slice(0, 200))"""
NEXT_FRAMES = "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame); }"
LEGIBLE = 12 / 9 * 72 * WIDTH  # the width of a figure whose 9-point labels are 12 pixels high


@functools.cache
def anchors(path):
    return set(re.findall(r' id="([^"]+)"', path.read_text(encoding="utf-8")))


@functools.cache
def article(name):
    return BeautifulSoup((SITE / f"{name}.html").read_text(encoding="utf-8"), "html.parser").article


@pytest.fixture(scope="module")
def results():
    return catalogue.verdicts()


def check_links(page, address):
    for link in page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)"):
        if link.startswith(address):
            path, anchor = SITE / unquote(urlparse(link).path[1:]), unquote(urlparse(link).fragment)
            assert path.exists(), link
            assert not anchor or anchor in anchors(path), link


def check_figures(page):
    """Each opens to a legible size, at every stop of its slider, and keeps its white ground in the dark."""
    images = page.locator("article img:not(.playground img)")
    if not images.count():
        return
    grey = np.asarray(Image.open(io.BytesIO(images.locator("visible=true").first.screenshot())).convert("L"))
    assert np.percentile(grey, 85) > 240
    assert grey.min() < 120
    assert set(images.evaluate_all("images => images.map(image => getComputedStyle(image).filter)")) == {"none"}
    page.locator(".enlargeable > button:visible").evaluate_all("buttons => buttons.forEach(one => one.click())")
    widths = images.locator("visible=true").evaluate_all("images => images.map(image => image.width)")
    assert min(widths) >= LEGIBLE
    for box in page.locator(".explorer").all():
        pictures = []
        for stop in range(box.locator("img").count()):
            box.locator("input").fill(str(stop))
            width, picture = box.locator("img:visible").evaluate("image => [image.width, image.src]")
            assert width >= LEGIBLE
            pictures.append(picture)
        assert len(set(pictures)) == len(pictures) > 1


@pytest.mark.parametrize("name", PAGES)
def test_a_page_works_on_a_phone_in_the_dark(visit, address, name):
    page = visit(name, color_scheme="dark")
    assert page.locator("html").get_attribute("data-theme") == "dark"
    if count := page.locator("article .math").count():
        page.wait_for_function(f"document.querySelectorAll('article .math mjx-container').length == {count}")
    assert not page.locator("mjx-merror").count()
    assert not page.locator("article img:not([alt])").count()
    check_links(page, address)
    page.eval_on_selector_all("article details", "folds => folds.forEach(fold => { fold.open = true; })")
    check_figures(page)
    page.evaluate("document.fonts.ready.then(() => {})")
    page.evaluate(NEXT_FRAMES)
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.locator("button.primary-toggle:visible").first.click()
    page.locator("nav a:visible", has_text="Scorecard").first.click(trial=True)
    assert (SITE / f"{name}.html").stat().st_size < 4e6


def test_a_figure_opens_and_pans_by_touch_and_by_keyboard(visit):
    page = visit("book/your_own_task", has_touch=True)
    button, pane, image, cue = map(
        page.locator(".enlargeable").first.locator, ("button", ".pane", "img", ".scroll-cue")
    )
    small = image.bounding_box()["width"]
    assert button.inner_text() == "Enlarge"
    image.tap(position={"x": small - 10, "y": 50})
    expect(cue).to_be_visible()
    opened = image.bounding_box()
    assert opened["width"] >= LEGIBLE
    assert opened["x"] + opened["width"] <= 390  # it opened where it was touched
    button.tap()
    expect(cue).to_be_hidden()
    assert image.bounding_box()["width"] == small
    button.press("Enter")
    expect(cue).to_be_visible()
    page.keyboard.press("Tab")
    expect(pane).to_be_focused()
    page.keyboard.press("ArrowRight")
    page.wait_for_function("document.activeElement.scrollLeft > 0")
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(button).to_be_hidden()
    expect(cue).to_be_hidden()


@pytest.mark.parametrize(
    ("query", "entry"),
    [
        ("o.o.d.", "i.d. and o.o.d. (tasks)"),
        ("i.d", "i.d. and o.o.d. (tasks)"),
        ("OOD", "ID and OOD (facts)"),
        ("φ", "Phi (φ)"),
        ("ratio matching", "Ratio matching"),
    ],
)
def test_a_search_gives_the_glossarys_entry_and_then_pages_that_use_the_term(visit, query, entry):
    page = visit("search")
    page.locator(".bd-search-container input[name=q]").fill(query)
    page.keyboard.press("Enter")
    page.get_by_text("Search finished").wait_for()
    links = page.eval_on_selector_all("ul.search > li > a", "links => links.map(link => link.getAttribute('href'))")
    (first, anchor), *others = (link.partition(".html")[::2] for link in links)
    assert first == "book/glossary"
    assert article(first).select_one(f"{anchor} > h2").text == f"{entry}#"
    assert 0 < len(others) < len(PAGES)
    for name, _ in others:
        assert query.lower().split()[0].rstrip(".") in article(name).text.lower(), name


@pytest.mark.parametrize("name", [name for name in PAGES if re.match(r"book/(index|in_common|\d)", name)])
def test_figures_name_their_runs(name):
    figures = article(name).select(".cell_output:has(img)")
    assert sum(not figure.select(".retrain") for figure in figures) <= NO_RUN.get(name, 0)
    for line in article(name).select(".retrain pre") if "/01" not in name else ():  # that one trains live
        assert [config_of(key).key for key in line.text.split()[2:]] == line.text.split()[2:]


def test_each_fold_says_what_it_holds():
    titles = [(name, title.text.strip()) for name in PAGES for title in article(name).select("summary")]
    assert titles
    assert not {name for name, title in titles if not title or "code cell" in title}


@pytest.mark.parametrize("name", LESSONS)
def test_a_chapter_links_to_entries_of_the_glossary_and_to_the_bibliography(name):
    links = [link["href"].partition("#") for link in article(name).select("a[href]")]
    terms = {anchor for page, _, anchor in links if page == "glossary.html" and anchor}
    assert terms
    assert terms <= {entry["id"] for entry in article("book/glossary").select("#glossary > section")}
    assert any(page == "bibliography.html" for page, _, _ in links)


@pytest.mark.parametrize("name", [name for name in PAGES if re.match(r"book/(index|in_common|small|\d)", name)])
def test_a_link_reaches_the_heading_that_it_means(name):
    for link in article(name).select("a[href^='glossary.html#'], a[href^='bibliography.html']"):
        page, _, anchor = link["href"].partition(".html#")
        assert anchor, link
        heading, words = article(f"book/{page}").find(id=unquote(anchor)).select_one("h2, h3").text, link.text
        if page == "bibliography":
            assert heading.split()[0] in words or anchor == "further-reading", link
        for spelling in ("OOD", "o.o.d."):
            assert spelling not in words or spelling in heading, link


def test_the_contents_drawer_closes_on_the_section_that_was_tapped(visit):
    page = visit("book/03_shot_scaling", has_touch=True)
    page.locator("button.secondary-toggle:visible").first.tap()
    page.locator("dialog[open] a", has_text="We had to teach it").tap()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#we-had-to-teach-it h2")).to_be_in_viewport()


def test_a_page_prints_dark_on_white_with_its_verdicts_open(visit):
    page = visit("book/02_phase_transitions", color_scheme="dark")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    colour = page.locator("article p").first.evaluate("text => getComputedStyle(text).color")
    assert max(map(int, re.findall(r"\d+", colour)[:3])) < 80
    assert page.locator("details.verdict[open]").count() == page.locator("details.verdict").count() > 0


@pytest.mark.parametrize("name", LESSONS)
def test_a_lessons_parts_are_where_the_style_sheet_expects_them(name):
    page = article(name)
    exercises = page.select("section > .tag_exercise + details:not([class]) + .tag_solution > details.hide")
    assert len(exercises) == len(page.select(".tag_exercise")) > 0
    assert page.select(".cell_output > .highlight-python") or "/01" in name  # whose code is all in its cells
    assert len(page.select("details.verdict > summary ~ ul")) == len(page.select("details.verdict"))


def test_the_guide_opens_a_copy_of_a_real_chapter_in_jupyterlab():
    commands = article("book/guide/rerun").select_one("#a-chapter-in-jupyterlab pre").text
    found = re.fullmatch(r"\$ pip install jupyterlab\n\$ cp -R book (\S+)\n\$ jupyter lab \1/(\S+)\n", commands)
    assert (BOOK / found[2]).is_file()


def test_the_scorecard_shows_each_claim(results):
    page = article("book/scorecard")
    for result in results:
        card = page.find(id=result.id)
        assert page.select(f".chips a[href='#{result.id}']")
        assert card.select_one(".chip").text[2:] == result.label
        sides = "Our prediction." if result.ours else "The paper.", "Found."
        assert all(word in card.text for word in (*sides, "Departures."))
        assert re.fullmatch(rf"{result.chapter}\.html#[\w-]+", card.a["href"])


def test_evidence_stands_directly_under_the_heading_that_a_card_links_to():
    cards, astray = article("book/scorecard").select(".claim"), []
    for card in cards:
        chapter, anchor = card.a["href"].split(".html#")
        if not article(f"book/{chapter}").select(f"section[id='{anchor}'] > .cell :is(img, table)"):
            astray.append((card["id"], card.a["href"]))
    assert cards
    assert astray == []


def test_the_page_of_a_rerun_folds_each_verdict(results, tmp_path):
    output = new_output("display_data", {"text/markdown": verdicts(results).markdown})
    nbformat.write(new_notebook(cells=[new_code_cell(outputs=[output])]), tmp_path / "rerun.ipynb")
    folds = BeautifulSoup(chapters._page(tmp_path / "rerun.ipynb"), "html.parser").select("details.verdict")
    for fold, result in zip(folds, results, strict=True):
        assert fold.summary.text.startswith(f"{result.id}. {result.statement}")
        assert fold.summary.text.endswith(result.label)
        assert "Found:" in [name.text for name in fold.select(":scope > ul > li > em")]


def test_there_is_a_colab_button_only_once_there_is_an_address(visit):
    wanted = bool(
        yaml.safe_load((BOOK.parent / "_config.yml").read_text(encoding="utf-8"))["launch_buttons"]["colab_url"]
    )
    assert bool(visit("book/03_shot_scaling").locator("a[href*='colab'][href^='http']").count()) == wanted
