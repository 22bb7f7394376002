import re

from playwright.sync_api import expect

from observerbench.scoring import load_task
from observerbench.scoring.tasks.search.data import cube_on_fit, cube_on_test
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


def test_the_reader_searches_with_twenty_measurements_and_meets_the_observers(visit):
    task = load_task("ioi_gpt2_search")
    on_fit, on_test = (cube(task).losses[1.0] for cube in (cube_on_fit, cube_on_test))
    earlier, mask = [f"{number:013b}" for number in range(1, 20)], "1000010000000"
    page = visit(f"heads/?tried={'-'.join(earlier)}", ready=True)
    loss, rows = page.locator("[data-region=progress] strong"), page.locator(".notebook tbody tr")
    measure = page.get_by_role("button", name="Measure this edit")
    expect(rows).to_have_count(19)
    for head in ("9.9", "10.1"):
        page.get_by_label(f"Head {head} is off in your edit").check()
    measure.click()
    expect(loss).to_have_text(f"{on_fit[mask]:.2f}")
    page.get_by_label("Head 9.6 is off in your edit").check()
    expect(measure).to_be_disabled()
    rows.first.get_by_role("button").click()
    page.get_by_role("button", name="Finish with this edit").click()
    expect(page.locator(".placings .yours")).to_contain_text(f"{on_test[mask]:.2f}")
    expect(page.locator(".placings")).to_contain_text("Thompson sampling")
    page.get_by_role("button", name="Start again").click()
    expect(rows).to_have_count(0)
