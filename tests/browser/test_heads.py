import re

from playwright.sync_api import expect

from observerbench.scoring import load_task
from observerbench.views import heads


def test_switches_presets_and_links_show_what_the_builder_would(visit):
    task = load_task("ioi_gpt2")

    def expect_mask(page, mask):
        lead = heads.load_cube(task).clean - heads.load_cube(task).effects[mask]
        expect(page.locator("[data-region=answer] strong")).to_have_text(f"{lead:.2f}")
        for name, html in heads.render(task, heads.state_of(mask)).items():
            text = page.evaluate(
                "html => new DOMParser().parseFromString(html, 'text/html').body.textContent", html
            )
            assert page.locator(f"[data-region={name}]").text_content() == text

    page = visit("heads/?h0=&h4=off&h12=off", ready=True)
    expect_mask(page, "0110100000001")
    page.get_by_role("button", name="Both").click()
    expect_mask(page, "1111111111100")
    page.get_by_label("Switch off head 9.6").press("Space")
    expect_mask(page, "1011111111100")
    expect(page).to_have_url(re.compile(r"[?&]h1=(&|$)"))
