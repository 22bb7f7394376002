"""A seeded walk through a live page, and the steps and checks that any such page shares."""

import random

from playwright.sync_api import expect

# What a visitor sees of a page's state: its controls, its links, and each region not marked stale.
SNAPSHOT = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const value = (one) => (["checkbox", "radio"].includes(one.type) ? one.checked : one.value);
  const text = (element) => element.textContent.replace(/\\s+/g, " ").trim();
  const current = (region) => (region.matches("[data-stale]") ? null : text(region));
  return {
    address: [...new URLSearchParams(location.search)].sort(),
    fields: all("input[name], select[name], textarea").map((one) => [one.name, value(one)]),
    readouts: all("[data-readout]").map(text),
    links: all("a[data-keeps]").map((link) => link.href),
    saves: all("[data-save]").filter((one) => one.checkVisibility()).map(text),
    ...Object.fromEntries(all("[data-region]").map((one) => [one.dataset.region, current(one)])),
  };
}"""


def random_walk(page, seed, steps, settle, check, rounds=2):
    """Take every step once a round, in a seeded order, and check the page after each round.

    A step is `step(page, rng)`. Some are followed by the next before the page has settled.
    """
    rng, taken = random.Random(seed), []
    try:
        for _ in range(rounds):
            for name in rng.sample(sorted(steps), len(steps)):
                taken.append(name)
                steps[name](page, rng)
                if rng.random() < 0.6:
                    settle(page)
            settle(page)
            check(page)
    except AssertionError as error:
        error.add_note(f"After {', '.join(taken)}, at {page.url}")
        raise


def settle(page):
    expect(page.locator('[aria-busy="true"], [data-stop]:enabled')).to_have_count(0)
    page.wait_for_timeout(250)  # the address is written a moment after the last move


def move(page, rng):
    """Change one of the page's controls."""
    fields = page.locator("select[name]:visible, input[name]:not([type=text]):visible")
    field = fields.nth(rng.randrange(fields.count()))
    kind = field.get_attribute("type")
    if kind == "range":
        field.fill(str(rng.randint(0, int(field.get_attribute("max")))))
    elif kind:
        field.click()
    else:
        field.select_option(index=rng.randrange(field.locator("option").count()))


def go_back(page, rng, change=move):
    """Follow a link within the page, change something there, and press Back."""
    page.wait_for_timeout(250)
    before = page.url
    page.evaluate("place => (location.hash = place)", f"place-{rng.random()}")
    change(page, rng)
    page.go_back()
    expect(page).to_have_url(before)


def reload(page, rng):
    page.wait_for_timeout(250)
    page.reload()


def write_code(page, source):
    page.locator(".editor-box").scroll_into_view_if_needed()
    page.locator(".cm-content").focus()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(source)
    expect(page.locator(".editor-box textarea")).to_have_value(source)


def run_code(page, source=None):
    """Press Run, and wait for the end."""
    if source:
        write_code(page, source)
    page.click("[data-run]")
    expect(page.locator("[data-stop]")).to_be_disabled()
