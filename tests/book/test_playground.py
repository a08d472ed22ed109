"""The front page's playground, in a real browser."""

import io
import json
from urllib.parse import urlparse

import nbformat
import numpy as np
import pytest
import torch
from PIL import Image

from grokking_book import display, modular
from grokking_book.cli.chapters import BOOK
from grokking_book.modular import arithmetic, oracles

pytestmark = pytest.mark.site
SITE = BOOK.parent / "_build" / "html"
P, STEPS = 11, (600, 2400, 7500)
# Jupyter puts an output into the page first, and runs its scripts afterwards.
SHOW_OUTPUT = """html => {
    const box = document.body.appendChild(Object.assign(document.createElement("div"), { innerHTML: html }));
    for (const { text } of box.querySelectorAll("script"))
        document.head.append(Object.assign(document.createElement("script"), { text }));
}"""


@pytest.fixture(scope="module")
def runs():
    """The left and right grids' runs, for each seed."""
    study = modular.Study(train=False)
    return list(zip(*(study.seeded(role, weights=True) for role in ("small_twin", "small")), strict=True))


@pytest.fixture
def page(visit):
    settled(page := visit("book/index", has_touch=True))
    return page


@pytest.fixture
def blank(browser, tmp_path):
    """An empty page in an empty folder."""
    (tmp_path / "blank.html").write_text("<!doctype html><meta charset='utf-8'><body>", encoding="utf-8")
    page = browser.new_page()
    page.goto((tmp_path / "blank.html").as_uri())
    yield page
    page.close()


def settled(page):
    """The rule, the examples and each grid's logits, once the grids are whole."""
    page.wait_for_selector(".playground[aria-busy='false']")
    found = json.loads(page.evaluate("JSON.stringify(document.querySelector('.playground').result)"))
    logits = [side and torch.tensor(side) for side in found["logits"]]
    return torch.tensor(found["rule"]), torch.tensor(found["triples"], dtype=torch.long).view(-1, 3), logits


def prompts(rule, triples, p=P):
    """The examples followed by each question in turn."""
    queries = arithmetic.examples(rule, arithmetic.pairs(p), p)
    return torch.cat([triples.expand(len(queries), -1, -1), queries[:, None]], 1)


def scores(page):
    settled(page)
    return [int(text.removesuffix("% right")) for text in page.locator("[data-score]").all_inner_texts()]


def squares(page, side, kind):
    grid = page.locator("[data-grid]").nth(side)
    return torch.tensor(grid.evaluate(f"grid => [...grid.children].map(one => one.matches('.{kind}'))"))


def question(page):
    return [int(page.input_value(f"[data-{name}]")) for name in "xy"]


def assert_shows(page, models, p=P):
    """The controls, the logits, the squares, the scores and the printed answers are all those of PyTorch's models."""
    rule, triples, logits = settled(page)
    assert [int(page.input_value(f"[data-{name}]")) for name in "ab"] == rule.tolist()
    assert int(page.input_value("[data-count]")) == len(triples)
    assert page.locator("[data-examples] button:enabled").count() == len(triples)
    x, y = question(page)
    for side, model in enumerate(models):
        asked = prompts(rule, triples, p)
        wanted, truth = model(arithmetic.tokens(asked))[:, -1], asked[:, -1, 2]
        torch.testing.assert_close(logits[side], wanted, atol=1e-3, rtol=1e-3)
        right = logits[side].argmax(1) == truth
        assert torch.equal(squares(page, side, "hit"), right)
        assert torch.equal(squares(page, side, "miss"), ~right)
        assert scores(page)[side] == round(100 * right.float().mean().item())
        assert squares(page, side, "asked").nonzero().tolist() == [[x * p + y]]
        sure, says = logits[side][x * p + y].softmax(0).max(0)
        mark = "✓" if right[x * p + y] else "✗"
        assert page.locator("[data-says]").nth(side).inner_text() == f"Says {says} {mark}, {sure:.0%} sure"
        assert page.inner_text("[data-truth]") == str(int(truth[x * p + y]))


def models_of(pair, step=None):
    return [run.model(step) for run in pair]


def test_it_computes_what_pytorch_does(page, runs):
    assert_shows(page, models_of(runs[0]))
    page.select_option("[data-a]", "7")
    page.select_option("[data-b]", "10")
    page.fill("[data-count]", "9")
    page.locator("[data-examples] button").nth(4).click()
    _, triples, _ = settled(page)
    assert ((7 * triples[:, 0] + 10 * triples[:, 1]) % P != triples[:, 2]).nonzero().tolist() == [[4]]
    assert_shows(page, models_of(runs[0]))
    page.fill("[data-count]", "0")
    assert_shows(page, models_of(runs[0]))


def test_the_oracles_are_the_librarys(page):
    for side, name in enumerate(("Ratio matching", "Exact solver")):
        page.locator("[data-solver]").nth(side).select_option(label=name)
    for count in "13":
        page.fill("[data-count]", count)
        asked = prompts(*settled(page)[:2])
        right = [one(asked, P)[:, -1].gather(1, asked[:, -1, 2:]) for one in (oracles.ratio_matching, oracles.bayes)]
        assert scores(page) == [round(100 * one.mean().item()) for one in right]
    assert page.locator("[data-says]").first.inner_text() == "Can only guess"


def test_it_opens_by_the_rule_that_the_page_states(page, runs):
    rule, triples, _ = settled(page)
    split = runs[0][0].task.describe()
    assert page.input_value("[data-seed]") == "0"
    assert rule.tolist() == next([a, b] for a, b in split["ood_tasks"] if a and b and a != b)
    first_on_line = {}
    for x, y, z in arithmetic.examples(rule, torch.tensor(split["train_inputs"]), P).tolist():
        if z:
            first_on_line.setdefault(int(arithmetic.line_of(torch.tensor([x, y]), P)), [x, y, z])
    assert triples.tolist() == list(first_on_line.values())[:4]


@pytest.mark.parametrize(("button", "tasks"), [("An unseen rule", "ood_tasks"), ("A trained rule", "id_tasks")])
def test_no_example_that_it_chooses_has_z_of_zero(page, runs, button, tasks):
    page.fill("[data-count]", "9")
    for side in (0, 1):  # which saves running the models
        page.locator("[data-solver]").nth(side).select_option(label="Ratio matching")
    rules = set()
    for _ in range(8):
        page.get_by_role("button", name=button).click()
        rule, triples, _ = settled(page)
        rules.add(tuple(rule.tolist()))
        assert rule.tolist() in runs[0][0].task.describe()[tasks]
        assert triples[:, 2].count_nonzero() == 9
    assert len(rules) == 8
    assert ("No model here was trained" in page.inner_text("[data-note]")) == (tasks == "ood_tasks")


def test_the_grids_bear_out_the_prose(page):
    two, four = scores(page)
    assert two < 50 < 70 < four
    page.fill("[data-count]", "1")
    rule, triples, logits = settled(page)
    multiple = oracles.matchable(prompts(rule, triples), P)[:, -1]
    for side in logits:
        sure = side.softmax(1).amax(1) > 0.5
        assert sure[multiple].sum() >= 9
        assert not sure[~multiple].any()
    page.fill("[data-count]", "9")
    assert np.diff(scores(page)) < (four - two) / 2
    page.fill("[data-count]", "4")
    for seed in "120":
        page.select_option("[data-seed]", seed)
        assert np.diff(scores(page)) > 30
    page.fill("[data-stop]", "0")
    assert np.diff(scores(page)) <= 0
    page.fill("[data-stop]", "2")
    page.locator("[data-solver]").first.select_option(label="Ratio matching")
    assert 2 * scores(page)[0] < four


def test_every_step_and_seed_loads_on_demand_from_a_folder_on_disk(blank, runs):
    asked = []
    blank.on("request", lambda request: "/weights/" in request.url and asked.append(request.url))
    blank.goto((SITE / "book/index.html").as_uri())
    settled(blank)
    assert not asked
    for stop, step in enumerate(STEPS):
        blank.fill("[data-stop]", str(stop))
        assert_shows(blank, models_of(runs[0], step))
        assert blank.inner_text("[data-step]") == f"step {step:,}"
    blank.fill("[data-stop]", "0")
    for seed in (1, 2):  # which have no snapshots
        blank.select_option("[data-seed]", str(seed))
        assert_shows(blank, models_of(runs[seed]))
        assert blank.is_disabled("[data-stop]")
        assert (blank.input_value("[data-stop]"), blank.inner_text("[data-step]")) == ("1", "step 7,500")
        assert "only its last weights" in blank.inner_text("[data-note]")
    assert len(asked) == len(set(asked)) == 8


def test_weights_that_arrive_late_do_not_replace_a_later_choice(page, runs):
    held = []
    page.route("**/*-600.js", lambda route: held.append(route))
    page.fill("[data-stop]", "0")
    page.fill("[data-stop]", "1")
    settled(page)
    assert len(held) == 2
    for route in held:
        route.continue_()
    page.wait_for_function("!document.querySelector('script[src*=weights]')")
    assert_shows(page, models_of(runs[0], 2400))


def test_the_first_load_is_under_four_megabytes(blank, address):
    asked = set()
    blank.on("request", lambda request: request.url.startswith("data:") or asked.add(request.url))
    blank.goto(f"{address}book/index.html", wait_until="networkidle")
    settled(blank)
    assert all(url.startswith(address) for url in asked)
    assert any(url.endswith(".woff2") for url in asked)
    assert sum((SITE / urlparse(url).path[1:]).stat().st_size for url in asked if "favicon.ico" not in url) < 4e6


def test_in_a_notebook_it_works_and_says_what_is_missing(blank, runs):
    outputs = (one for cell in nbformat.read(BOOK / "index.ipynb", 4).cells for one in cell.get("outputs", ()))
    blank.evaluate(SHOW_OUTPUT, next(outputs).data["text/html"])
    for control, value, named in (("stop", "0", "seed 0 at step 600"), ("seed", "2", "seed 2")):
        (blank.fill if control == "stop" else blank.select_option)(f"[data-{control}]", value)
        assert_shows(blank, models_of(runs[0]))
        assert named in blank.inner_text("[data-trouble]")
        assert "not available in a notebook" in blank.inner_text("[data-trouble]")
        assert [blank.input_value(f"[data-{name}]") for name in ("stop", "seed")] == ["2", "0"]
    blank.fill("[data-count]", "5")
    assert_shows(blank, models_of(runs[0]))
    assert not blank.inner_text("[data-trouble]")


def test_a_run_for_each_name_needs_no_files(blank):
    """These two read different numbers of examples."""
    named = {role: modular.Study().single(role, weights=True) for role in ("analysed", "circles")}
    blank.evaluate(SHOW_OUTPUT, display.playground(named)._repr_html_())
    assert_shows(blank, models_of(named.values()), 29)
    assert blank.is_hidden("[data-stop]")
    assert blank.is_hidden("[data-seed]")
    blank.locator("[data-solver]").first.select_option(label="Ratio matching")
    blank.fill("[data-count]", "16")
    rule, triples, logits = settled(blank)
    wanted = named["circles"].model()(arithmetic.tokens(prompts(rule, triples[:15], 29)))[:, -1]
    torch.testing.assert_close(logits[1], wanted, atol=1e-3, rtol=1e-3)
    assert "Too many examples for: circles" in blank.inner_text("[data-note]")


def test_after_the_back_button_the_controls_and_the_grids_agree(page, address, runs):
    page.select_option("[data-a]", "9")
    page.select_option("[data-x]", "5")
    page.fill("[data-count]", "6")
    page.fill("[data-stop]", "1")
    page.select_option("[data-seed]", "1")
    page.locator("[data-solver]").first.select_option("1")
    settled(page)
    page.goto(f"{address}book/bibliography.html")
    page.go_back()
    settled(page)
    pair = runs[int(page.input_value("[data-seed]"))]
    chosen = [pair[int(select.input_value())] for select in page.locator("[data-solver]").all()]
    step = STEPS[int(page.input_value("[data-stop]"))] if page.is_enabled("[data-stop]") else None
    assert_shows(page, models_of(chosen, step))


@pytest.mark.parametrize("width", [390, 1280])
def test_nothing_moves_as_it_is_used(page, width):
    def places():
        settled(page)
        return page.locator(".playground :is([data-grid], select, input, button)").evaluate_all(
            """parts => parts.map(part => part.getBoundingClientRect())
                .map(({x, y, width, height}) => [x + scrollX, y + scrollY, width, height].map(Math.round))"""
        )

    page.set_viewport_size({"width": width, "height": 800})
    page.wait_for_function("document.getAnimations().length == 0")
    before = places()
    for act in (
        lambda: page.fill("[data-count]", "0"),
        lambda: page.click("[data-toggle]"),
        lambda: page.fill("[data-count]", "9"),
        lambda: page.locator("[data-examples] button").first.click(),
        lambda: page.click("[data-seen]"),
        lambda: page.fill("[data-stop]", "0"),
        lambda: page.select_option("[data-seed]", "1"),
    ):
        act()
        assert places() == before


def test_it_can_be_used_by_keyboard_alone(page, runs):
    def tab_to(name):
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.locator(f"{name}:focus").count():
                return page.locator(":focus")
        pytest.fail(f"Tab does not reach {name}")

    page.focus("[data-a]")
    tab_to("[data-count]").press("ArrowLeft")
    tab_to("[data-examples] button").press("Space")
    assert page.locator(":focus").get_attribute("aria-pressed") == "true"
    grid = tab_to("[data-grid]")
    assert grid.evaluate("grid => getComputedStyle(grid).outlineStyle") == "solid"
    for key in ["ArrowLeft"] * P + ["ArrowDown"] * P + ["ArrowRight"] * 4 + ["ArrowUp"] * 2:
        page.keyboard.press(key)
    assert question(page) == [4, 2]
    page.keyboard.press("Enter")
    assert settled(page)[1][3:, :2].tolist() == [[4, 2]]
    assert page.locator(".playground [role=status]").text_content().startswith("x 4, y 2. The truth is 2. Two blocks")
    tab_to("[data-toggle]").press("Enter")
    assert len(settled(page)[1]) == 3
    tab_to("[data-stop]").press("ArrowLeft")
    assert_shows(page, models_of(runs[0], 2400))
    tab_to("[data-seed]").press("ArrowDown")
    assert_shows(page, models_of(runs[1]))


def test_it_can_be_used_by_touch_on_a_phone(page, runs):
    left, right = (grid.bounding_box() for grid in page.locator("[data-grid]").all())
    assert left["y"] == right["y"]
    assert 150 < left["width"] < right["x"] < right["x"] + right["width"] < 390
    for control in page.locator(".playground :is(button, select, input)").all():
        box = control.bounding_box()
        assert min(box["width"], box["height"]) >= 40
        assert box["x"] + box["width"] < 390
    top, bottom = (page.locator(f"[data-{name}]").bounding_box()["y"] for name in ("count", "stop"))
    assert bottom - top < 560  # so that both sliders and the grids fit one screen
    for side, (x, y) in enumerate([(0, 10), (7, 3)]):
        page.locator("[data-grid]").nth(side).locator(".square").nth(x * P + y).tap()
        assert question(page) == [x, y]
        assert len(settled(page)[1]) == 4  # a tap that misses its square spoils nothing
    page.tap("[data-toggle]")
    assert settled(page)[1][4:, :2].tolist() == [[7, 3]]
    page.tap("[data-stop]", position={"x": 5, "y": 20})
    assert_shows(page, models_of(runs[0], 600))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_right_wrong_and_text_stand_out_from_the_page(visit, scheme):
    def luminance(part):
        """Of each pixel, by the formula of the web's accessibility guidelines."""
        values = np.asarray(Image.open(io.BytesIO(part.screenshot())).convert("RGB")) / 255
        return np.where(values < 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]

    def contrast(values):
        return (np.max(values) + 0.05) / (np.min(values) + 0.05)

    settled(page := visit("book/index", color_scheme=scheme))
    ground = np.median(luminance(page.locator(".playground")))
    assert (ground < 0.1) == (scheme == "dark")
    for kind in ("hit", "miss"):
        square = luminance(page.locator(f".notes .{kind}"))
        assert contrast([square[len(square) // 2, len(square) // 2], ground]) >= 3
    for name in ("score", "says", "solver", "toggle"):
        assert contrast(luminance(page.locator(f"[data-{name}]").first)) >= 4.5
