from browser.random_steps import write_code
from playwright.sync_api import expect

from observerbench.builder.pages import qwen_pack
from observerbench.builder.site import Site
from observerbench.scoring.tasks.catalogue import load_task

PAGE = "practice/qwen-copy-v2/"


def page_with(tasks):
    site = Site(tasks, None, None)
    qwen_pack.add_pages(site)
    return site.files[f"{PAGE}index.html"].decode()


def test_without_the_pack_the_page_says_how_to_get_it():
    assert "observerbench fetch qwen-copy-v2" in page_with([])


def test_with_the_pack_the_page_leads_to_its_board(reference):
    task = load_task(reference / "qwen_copy_v2_b040")
    assert f'href="../../leaderboards/{task.name}/"' in page_with([task])


def test_the_five_files_open_from_disk_and_score_as_published(visit, reference, tmp_path):
    files = sorted((reference / "qwen_copy_v2_b040").iterdir())
    page = visit(PAGE, ready=True)
    opened, picker = page.locator('[data-region="opened"]'), "[data-pack] input"
    page.set_input_files(picker, files[:3])
    expect(opened).to_contain_text("still needs task_card.json and targets.csv")
    (tmp_path / "targets.csv").write_text("edited")
    page.set_input_files(picker, [tmp_path / "targets.csv", files[4]])
    expect(opened).to_contain_text("targets.csv is damaged")
    expect(page.locator("[data-practice]")).to_be_hidden()
    page.set_input_files(picker, files[3])
    expect(opened).to_contain_text("Qwen/Qwen2.5-7B")

    scorecard = page.locator('[data-region="scorecard"]')
    published = reference / "qwen_copy_v2_b040_expected/additive_predictions.csv"
    page.set_input_files(picker, published)
    expect(page.locator("[data-strays]")).to_contain_text("additive_predictions.csv")
    page.set_input_files("[data-workbench] .drop input", published)
    expect(scorecard).to_contain_text("0.205")
    expect(scorecard).to_contain_text("0.94")

    write_code(page, "def predict(queries):\n    while True: pass")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("button", name="Stop").click()
    write_code(page, "def predict(queries):\n    return [0] * len(queries)")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(scorecard).to_contain_text("the same as doing nothing")
