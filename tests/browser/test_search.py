"""Finding things in the manual: by its search box, and by an old link."""

import json

import pytest
from playwright.sync_api import expect

# What a visitor types, and the result that must come first.
LOOK_UPS = {
    "What is AUROC?": "glossary/#auroc",
    "what does regret mean": "glossary/#regret",
    "oracles": "glossary/#oracle",
    "residual strem": "glossary/#residual-stream",
    "false positive rate": "glossary/#false-positive-rate",
    "What's an observer?": "glossary/#observer",
    "confidence intervals": "glossary/#confidence-interval",
    "what is a plan": "glossary/#plan",
    "glossary": "glossary/",
    "getting started": "",
    "limits": "limits/",
    "comparing monitors": "compare/",
    "How do I make a plan?": "plans/",
    "writing an observer": "observers/",
    "how can I host the site": "hosting/",
}
# A question, and the pages of which one must be among the first three results.
QUESTIONS = {
    "is my data uploaded anywhere": ["#install"],
    "Which monitor should I deploy?": ["tutorial-monitors/", "compare/"],
    "How do I install it?": ["#install"],
    "Can I use my Inspect logs?": ["monitor-files/"],
    "does it read Excel files": ["monitor-files/", "formats/"],
    "How do I pick a threshold?": ["plans/", "plan-method/", "glossary/#threshold"],
    "what if the attacker knows my monitor": ["attacker/"],
    "Why does a more accurate monitor lose?": ["tutorial-idea/"],
    "How do I keep the answers private?": ["sealing/", "tutorial-maintainer/"],
    "which attention heads matter for my prompts": ["tutorial-model/", "measuring/"],
    "train a probe on my own data": ["measuring-texts/"],
    "Does it need a GPU?": ["#install", "limits/", "engine/"],
    "some of my scores are missing": ["compare/"],
    "run the plan in SQL": ["deploying/"],
    "how do I submit my results to the leaderboard": ["submitting/"],
    "publish on GitHub Pages": ["hosting/"],
    "how many labelled cases do I need": ["compare/", "plans/", "plan-method/"],
}


def test_a_visitors_words_find_the_right_page(visit, site_url):
    page = visit("docs/")
    form = page.get_by_role("search")

    def results(words):
        page.get_by_role("searchbox").fill("")
        expect(form.get_by_role("link")).to_have_count(0)
        page.get_by_role("searchbox").fill(words)
        expect(form.get_by_role("status")).not_to_be_empty()
        links = form.get_by_role("link").evaluate_all("all => all.map(one => one.href)")
        return [link.removeprefix(f"{site_url}docs/") for link in links]

    wrong = {
        words: found
        for words, place in LOOK_UPS.items()
        if (found := results(words)[:1]) != [place]
    }
    for words, places in QUESTIONS.items():
        found = results(words)[:3]
        if not any(link.startswith(tuple(places)) for link in found):
            wrong[words] = found
    assert wrong == {}


def test_a_search_leads_to_its_section_and_survives_back(visit):
    page = visit("docs/scoring/")
    box, links = page.get_by_role("searchbox"), page.get_by_role("search").get_by_role("link")
    box.fill("residual stream")
    links.first.click()
    expect(page.get_by_role("heading", name="Residual stream")).to_be_in_viewport()

    page.go_back()
    expect(box).to_have_value("residual stream")
    expect(links.first).to_have_text("Glossary: Residual stream")

    box.fill("--features-only")
    expect(page.get_by_role("search").locator("mark").first).to_have_text("--features-only")

    box.fill("<zzyzx>")
    expect(page.get_by_role("search").get_by_role("status")).to_contain_text("matches “<zzyzx>”")
    expect(links).to_have_count(0)


def test_every_section_of_release_1_1_still_has_its_anchor(built_site, root):
    old = json.loads((root / "tests/saved/1.1/manual_addresses.json").read_text())
    lost = [
        f"{address}#{anchor}"
        for address, anchors in old.items()
        for html in [(built_site / address / "index.html").read_text("utf-8")]
        for anchor in anchors
        if html.count(f' id="{anchor}"') != 1
    ]
    assert lost == []


@pytest.mark.parametrize("scripts", [True, False])
def test_an_old_link_leads_to_where_its_section_is_now(visit, scripts):
    page = visit("docs/python-api/#writing-an-observer", java_script_enabled=scripts)
    if not scripts:
        page.locator(".moved:visible a").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Write an observer")
