"""The tab in Chromium, inside Airflow's own page."""

import re

import pytest

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from support.stack import PASSWORDS

pytestmark = pytest.mark.stack

# Drawing a color is the one way to get its channels, whichever way CSS spells it.
BRIGHTNESS_OF_TEXT = """node => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    pen.fillStyle = getComputedStyle(node).color;
    pen.fillRect(0, 0, 1, 1);
    return pen.getImageData(0, 0, 1, 1).data[1];
}"""


def expect(locator):
    # The default suite collects this file without Playwright.
    from playwright import sync_api

    return sync_api.expect(locator)


def open_tab(window, url):
    path, mark, query = url.partition("?")
    window.page.goto(f"{path}/plugin/xcom-files{mark}{query}")
    return window.tab


def card(tab, key):
    return tab.get_by_role("region", name=key, exact=True)


def test_the_tab_lists_and_previews_stored_xcoms(site, visit):
    tab = open_tab(visit(), site.page_of("extract"))
    expect(tab.get_by_role("heading")).to_have_text(["return_value", "totals", "small"])
    records = card(tab, "return_value")
    expect(records.get_by_role("listitem")).to_have_text(["JSON Lines", "2.8 MiB", "25,000 rows", "6 columns"])
    expect(records.locator("th .name")).to_have_text(["id", "issued", "country", "total", "coupon", "lines"])
    expect(records.locator("th .type").nth(3)).to_have_text("DECIMAL(18,2)")
    first = ["1001", "2026-01-01", "DE", "19.90", "SPRING", '[{"sku":"A-0","quantity":1}]']
    expect(records.locator("tbody tr").first.locator("td")).to_have_text(first)
    expect(records).to_contain_text("First 20 of 25,000 rows.")
    expect(card(tab, "totals").locator("tbody tr")).to_have_count(4)


def test_the_tab_shows_the_instance_that_the_page_names(site, visit):
    window = visit(viewport={"width": 2200, "height": 1000})
    tab, page = window.tab, window.page
    page.goto(site.page_of("extract"))
    page.get_by_role("link", name="XCom Files").click()
    expect(card(tab, "totals")).to_be_visible()
    page.locator("a[href*='/runs/'][href*='/tasks/train']").first.click()
    expect(card(tab, "scores")).to_be_visible()
    expect(tab.locator("#instance")).to_have_text(f"Task train, run {site.run_id}, Dag invoices")
    # The grid replaces the page's step in the history, and the tab must add none of its own.
    page.go_back()
    expect(page).to_have_url(re.compile("/tasks/extract$"))
    page.go_forward()
    with page.expect_download() as started:
        card(tab, "return_value").get_by_role("button", name="Download all").click()
    assert started.value.suggested_filename == "train.return_value.tar"


def test_a_value_in_the_database_has_a_link(site, visit):
    window = visit()
    small = card(open_tab(window, site.page_of("imports")), "return_value")
    expect(small).to_contain_text("In the database")
    small.get_by_role("link").click()
    expect(window.page).to_have_url(re.compile("/tasks/imports/xcom$"))


def test_each_part_has_a_preview_and_a_download(site, visit):
    window = visit()
    value = card(open_tab(window, site.page_of("train")), "return_value")
    members = site.ask("members", "train", key="return_value").json()["members"]
    stored = [site.store.read(member["path"]) for member in members]
    expect(value.get_by_role("listitem").nth(1)).to_have_text(f"{sum(map(len, stored)) / 1024:.1f} KiB")
    expect(value.locator(".tree")).to_contain_text('"score": 0.93,"weights": <npy file')
    expect(card(value, "['weights']")).to_contain_text("First 20 of 1,000 rows.")
    errors = card(value, "['errors']")
    expect(errors.locator("td")).to_have_text(["7", "0.25", "9", "0.5"])
    with window.page.expect_download() as started:
        errors.get_by_role("button", name="Download").click()
    assert started.value.suggested_filename == "train.return_value.errors.parquet"
    assert started.value.path().read_bytes() in stored[1:]


def test_a_csv_and_a_folders_files_are_previewed(site, visit):
    tab = open_tab(visit(), site.page_of("train"))
    for scores in (card(tab, "scores"), card(card(tab, "folder"), "scores.csv")):
        expect(scores.locator("th .name")).to_have_text(["id", "score"])
        expect(scores).to_contain_text("First 20 of 300 rows.")
    expect(card(tab, "model notes/é 1.txt").locator("td")).to_have_text(["first"])


def test_a_cell_expands_by_click_and_by_keyboard(site, visit):
    cell = card(open_tab(visit(), site.page_of("extract")), "return_value").locator("td button").first
    cell.click()
    assert cell.inner_text() == '[\n  {\n    "sku": "A-0",\n    "quantity": 1\n  }\n]'
    cell.press("Enter")
    assert cell.inner_text() == '[{"sku":"A-0","quantity":1}]'


def test_a_table_uses_the_height_of_the_window(site, visit):
    window = visit(viewport={"width": 1600, "height": 1400})
    expect(card(open_tab(window, site.page_of("extract")), "return_value").locator("tr").last).to_be_in_viewport()


def test_copy_python_gives_a_program_that_reads_the_value(site, visit, monkeypatch):
    window = visit()
    button = card(open_tab(window, f"{site.page_of('page')}/mapped/1"), "return_value").locator(".python")
    button.click()
    expect(button).to_have_text("Copied")
    monkeypatch.setattr("getpass.getpass", lambda: PASSWORDS["viewer"])
    exec(window.page.evaluate("navigator.clipboard.readText()"), names := {"input": lambda _prompt: "viewer"})
    assert names["value"] == [{"page": "page 1"}]


def test_a_store_that_refuses_is_explained_and_can_be_asked_again(site, visit, s3_proxy):
    s3_proxy.refuse = lambda *_: 403
    totals = card(open_tab(visit(), site.page_of("extract")), "totals")
    expect(totals.get_by_role("alert")).to_contain_text("Access Denied")
    s3_proxy.reset()
    totals.locator(".key").click()
    expect(totals.locator("tbody tr")).to_have_count(4)
    expect(totals.get_by_role("alert")).to_be_hidden()


def test_the_tab_follows_a_theme_switch(site, visit):
    window = visit(color_scheme="light")
    tab = open_tab(window, site.page_of("extract"))
    cell = tab.locator("td").first
    assert cell.evaluate(BRIGHTNESS_OF_TEXT) < 80
    # This is how the theme menu of another window reaches this one. The system's theme stays light.
    other = window.page.context.new_page()
    other.goto(f"{site.url}/api/v2/version")
    other.evaluate("localStorage.setItem('theme', 'dark')")
    window.page.bring_to_front()
    expect(tab.locator("html")).to_have_css("color-scheme", "dark")
    assert cell.evaluate(BRIGHTNESS_OF_TEXT) > 200
    other.evaluate("localStorage.setItem('theme', 'light')")
    expect(tab.locator("html")).to_have_css("color-scheme", "light")


@pytest.mark.parametrize("clipboard_api", [True, False], ids=["https", "plain http"])
def test_copy_path(site, visit, clipboard_api):
    window = visit()
    button = card(open_tab(window, site.page_of("extract")), "return_value").locator(".copy")
    window.page.evaluate("navigator.clipboard.writeText('')")
    if not clipboard_api:
        button.evaluate("() => delete Navigator.prototype.clipboard")
    button.click()
    expect(button).to_have_text("Copied")
    assert window.page.evaluate("navigator.clipboard.readText()") == site.path_of("extract")


def test_a_double_click_downloads_once(site, visit):
    window, downloads = visit(), []
    window.page.on("download", lambda download: downloads.append(download))
    tab = open_tab(window, site.page_of("extract"))
    for key in ("return_value", "totals"):
        with window.page.expect_download(lambda download, key=key: key in download.suggested_filename):
            card(tab, key).get_by_role("button", name="Download").dblclick(delay=150)
    assert [each.suggested_filename for each in downloads] == ["extract.return_value.jsonl", "extract.totals.parquet"]
    assert downloads[0].path().read_bytes() == site.store.read(site.path_of("extract"))


def test_markup_in_keys_names_and_cells_stays_text(site, visit):
    window = visit()
    tab = open_tab(window, site.page_of("hostile"))
    markup = re.compile("^<img src=x onerror=.*</script>$")
    expect(tab.locator("td")).to_have_text([markup, markup])
    expect(tab.locator(".key").first).to_have_text(markup)
    expect(tab.locator("th .name").first).to_have_text(markup)
    expect(tab.locator("main img, main script")).to_have_count(0)
    assert window.page.title() != "ran"


def test_each_mapped_instance_shows_its_own(site, visit):
    window = visit()
    for index in (0, 1):
        tab = open_tab(window, f"{site.page_of('page')}/mapped/{index}")
        expect(tab.locator("td")).to_have_text([f"page {index}"])
        expect(tab.locator("#instance")).to_contain_text(f"Task page, map index {index}, run {site.run_id}")


@pytest.mark.skipif(AIRFLOW_VERSION < (3, 4), reason="Loops exist from Airflow 3.4")
def test_each_loop_iteration_shows_its_own(site, visit):
    instances = site.task_instances("looped", site.run_id)
    window = visit()

    def address(task_id, iteration, map_index=-1):
        (ti,) = (
            ti
            for ti in instances
            if (ti["task_id"], ti["loop_iteration"]["iteration"], ti["map_index"]) == (task_id, iteration, map_index)
        )
        mapped = f"/mapped/{map_index}" if map_index >= 0 else ""
        return (
            f"{site.page_of(task_id, 'looped')}{mapped}?region_id={ti['region_id']}&region_index={ti['region_index']}"
        )

    expect(open_tab(window, address("rounds.part", 2, 1)).locator("td")).to_have_text(["round 2, part 1"])
    tab = open_tab(window, address("rounds.step", 1))
    expect(tab.locator("td")).to_have_text(["round 1"])
    window.page.get_by_role("button", name="Switch iteration").click()
    window.page.get_by_role("button", name=re.compile(r"^2\s*Success")).click()
    expect(tab.locator("td")).to_have_text(["round 2"])
    expect(tab.locator("#instance")).to_contain_text("iteration 2")
    assert "Choose an iteration" in site.ask("xcoms", "rounds.step", "looped").json()["detail"]


def test_a_damaged_file_is_explained(site, visit):
    site.store.write(site.path_of("fragile", "short"), b"shirt")
    damaged = card(open_tab(visit(), site.page_of("fragile")), "short")
    expect(damaged.get_by_role("alert")).to_contain_text("its checksum differs")
    site.store.remove(site.path_of("fragile", "short"))
    damaged.get_by_role("button", name="Download").click()
    expect(damaged.get_by_role("alert")).to_contain_text("the file is missing")
    damaged.locator(".copy").click()
    expect(damaged.locator(".copy")).to_have_text("Copied")
    expect(damaged.get_by_role("alert")).to_contain_text("the file is missing")


def test_a_forged_row_offers_nothing(site, visit):
    tab = open_tab(visit(), site.page_of("forged"))
    expect(card(tab, "elsewhere").get_by_role("alert")).to_contain_text("not served")
    expect(tab.get_by_role("button", name="Download")).to_have_count(1)
    expect(card(tab, "stock")).to_contain_text("written by the stock backend")


def test_a_signed_out_user_sees_no_data(site, visit):
    window = visit()
    tab = open_tab(window, site.page_of("extract"))
    expect(card(tab, "totals")).to_be_visible()
    window.page.context.clear_cookies()
    tab.locator("html").evaluate("() => location.reload()")
    expect(tab.get_by_role("status")).to_contain_text("You are not signed in")
    expect(tab.get_by_role("region")).to_have_count(0)


def test_a_session_that_ends_stops_downloads(site, visit):
    window = visit()
    records = card(open_tab(window, site.page_of("extract")), "return_value")
    expect(records.locator("tbody tr")).to_have_count(20)
    window.page.context.clear_cookies()
    records.get_by_role("button", name="Download").click()
    expect(records.get_by_role("alert")).to_contain_text("You are not signed in")


def test_a_user_without_rights_to_the_dag_sees_no_data(site, visit):
    window = visit("viewer")
    tab = open_tab(window, site.page_of("salaries", "payroll"))
    expect(tab.get_by_role("status")).to_contain_text("You do not have permission")
    expect(tab.get_by_role("region")).to_have_count(0)
    expect(open_tab(window, site.page_of("extract")).get_by_role("region")).to_have_count(3)
