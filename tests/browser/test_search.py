"""Search in the manual."""

from playwright.sync_api import expect


def test_a_search_leads_to_its_section_and_survives_back(visit):
    page = visit("docs/scoring/")
    box, links = page.get_by_role("searchbox"), page.get_by_role("search").get_by_role("link")
    box.fill("residual strem")
    links.filter(has_text="Glossary").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Glossary")

    page.go_back()
    expect(box).to_have_value("residual strem")
    expect(links.filter(has_text="Glossary")).to_be_visible()

    box.fill("--features-only")
    expect(page.get_by_role("search").locator("mark").first).to_have_text("--features-only")

    box.fill("<zzyzx>")
    expect(page.get_by_role("search").get_by_role("status")).to_contain_text("matches “<zzyzx>”")
    expect(links).to_have_count(0)
