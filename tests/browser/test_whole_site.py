"""Every page at once: links, errors, access, width and hostile text."""

import json
import re
import shutil
from html.parser import HTMLParser
from urllib.parse import unquote, urljoin, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from browser.random_steps import write_code
from playwright.sync_api import expect

from observerbench.builder.build import draft_site, publish
from observerbench.builder.pages import boards, catalogue, practice
from observerbench.builder.serve import SiteHandler
from observerbench.scoring.tasks.board import write_results
from observerbench.scoring.tasks.catalogue import LEADERBOARDS

KINDS_OF_PAGE = [
    "",
    "walkthrough/?choice=A",
    "leaderboards/",
    "leaderboards/ioi_gpt2/",
    "leaderboards/ioi_gpt2/entries/additive/",
    "leaderboards/paired_scope_smollm2_360m/",
    "leaderboards/tool_calls_smollm2_360m/entries/neutral-probe/",
    "leaderboards/control_transformer/",
    "leaderboards/paired_scope_demo/",
    "leaderboards/reported_ioi_gpt2/",
    "practice/ioi_gpt2/",
    "practice/control_transformer/",
    "practice/control_steering_gpt2/",
    "practice/qwen-copy-v2/",
    "compare/",
    "findings/",
    "findings/comparisons/",
    "heads/",
    "studies/",
    "run/",
    "run/effects/",
    "submit/",
    "docs/",
    "docs/formats/",
    "docs/glossary/",
    "docs/tutorial-monitors/",
    "404.html",
]


class Links(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.links, self.anchors = [], set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.anchors.add(attributes.get("id"))
        named = ("href", "src", "data-task", "data-frames", "data-results", "data-plotly")
        self.links += [(tag, attributes[name]) for name in named if name in attributes]


def addresses(site):
    assert (site / "index.html").is_file()
    return sorted(
        str(path.relative_to(site)).removesuffix("index.html") for path in site.rglob("index.html")
    )


def test_every_link_leads_somewhere_and_every_page_is_linked(built_site):
    base = "http://127.0.0.1/a/b/"
    pages = {
        a: Links((built_site / a / "index.html").read_text("utf-8")) for a in addresses(built_site)
    }
    broken, reached = [], {""}
    for address, page in pages.items():
        for tag, link in page.links:
            if tag == "a" and link.startswith("https://"):
                continue
            url = urljoin(base + address, link)
            target, anchor = (
                unquote(urlsplit(url).path.removeprefix("/a/b/")),
                urlsplit(url).fragment,
            )
            found = target in pages or (built_site / target).is_file()
            if (
                not url.startswith(base)
                or not found
                or (anchor and anchor not in pages[target].anchors)
            ):
                broken.append((address, link))
            if target != address:
                reached.add(target)
    assert broken == []
    assert pages.keys() - reached == set()


def test_every_page_has_a_description_and_a_title_of_its_own(built_site):
    pages = [(built_site / a / "index.html").read_text("utf-8") for a in addresses(built_site)]
    assert all(re.search('<meta name="description" content="[^"]', page) for page in pages)
    titles = [re.search("<title>(.*?)</title>", page)[1] for page in pages]
    assert [title for title in set(titles) if titles.count(title) > 1] == []


def test_no_page_logs_an_error_or_scrolls_sideways(visit, built_site, site_url):
    # One model's pages for each family of tasks, and of their entries the longest-named.
    def family(address):
        return re.sub(r"_(smollm2|gpt2|qwen|gemma)\w*|(?<=entries/).*", "", address)

    chosen = {family(address): address for address in sorted(addresses(built_site), key=len)}
    page = visit(None, python=False, viewport={"width": 360, "height": 740})
    too_wide = []
    for address in chosen.values():
        page.goto(site_url + address)
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            too_wide.append(address)
    assert too_wide == []


@pytest.mark.parametrize("address", KINDS_OF_PAGE)
def test_axe_finds_nothing_in_either_theme(visit, address):
    page = visit(address, python=False, reduced_motion="reduce")
    page.locator(".whole-board").evaluate_all("all => all.forEach(one => one.open = true)")
    if page.locator(".editor-box:visible").count():
        page.locator(".editor-box").scroll_into_view_if_needed()
        expect(page.locator(".cm-content")).to_be_visible()
    for theme, width in (("light", 1280), ("dark", 360)):
        page.emulate_media(color_scheme=theme)
        page.set_viewport_size({"width": width, "height": 900})
        found = Axe().run(page)
        assert found.violations_count == 0, f"{theme}: {found.generate_report()}"
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_404_page_finds_home_from_any_depth(visit, site_url):
    page = visit("no/such/page/")
    expect(page.get_by_role("link", name="home page")).to_have_attribute("href", site_url)
    page.problems.clear()


def test_a_visitors_code_cannot_reach_another_origin(visit, serve, site_url, tmp_path, monkeypatch):
    (tmp_path / "index.html").write_text("another origin, on this machine")
    other = serve(tmp_path)
    page = visit("practice/backup_deletion/", ready=True)
    reached, answer = [], SiteHandler.do_GET
    monkeypatch.setattr(
        SiteHandler, "do_GET", lambda self: reached.append(self.path) or answer(self)
    )
    source = (
        f"import js\nfor url in ('{site_url}?own', '{other}?other'):\n"
        "    r = js.XMLHttpRequest.new()\n    r.open('GET', url, False)\n    r.send()"
    )
    write_code(page, source)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("[data-message]")).to_contain_text("line 5")
    assert [path for path in reached if "?" in path] == ["/a/b/?own"]
    page.problems.clear()


def test_markup_in_an_outside_pack_stays_text(visit, serve, tmp_path):
    hostile = '"><img src=x id=planted>{{ 7 * 7 }}</textarea>'
    pack = shutil.copytree(LEADERBOARDS / "backup_deletion", tmp_path / "pack")
    task = json.loads((pack / "task.json").read_text())
    task |= {"id": "outside@v1", "title": hostile, "summary": hostile, "limits": [hostile]}
    task |= {
        "model": {"name": hostile},
        "declarations": dict.fromkeys(task["declarations"], hostile),
    }
    (pack / "task.json").write_text(json.dumps(task))
    card = json.loads((pack / "entries/A/observer_card.json").read_text())
    card |= {"observer_name": hostile, "fit_procedure": hostile, "known_failure_modes": [hostile]}
    card["metadata"]["title"] = hostile
    (pack / "entries/A/observer_card.json").write_text(json.dumps(card))
    write_results(pack)
    site = draft_site([pack])
    site.tasks = site.tasks[-1:]
    for module in (boards, practice, catalogue):
        module.add_pages(site)
    publish(site, tmp_path / "site")
    base = serve(tmp_path / "site")
    page = visit(None, base=base)
    for address in (
        "practice/outside/",
        "leaderboards/",
        "leaderboards/outside/entries/A/",
        "leaderboards/outside/?cost=1",
    ):
        page.goto(base + address)
        expect(page.locator("main")).to_contain_text(hostile)
        assert page.locator("#planted").count() == 0
    expect(page.locator('[data-region="setting"]')).to_contain_text("Not the official")
    page.get_by_role("button", name="Zoom and export").click()
    expect(page.locator("dialog .legend")).to_contain_text(hostile)
    assert page.locator("#planted").count() == 0
