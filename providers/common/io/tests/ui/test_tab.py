"""The tab in Chromium, inside Airflow's own page."""

import re

import pytest

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION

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
    window.page.goto(url)
    window.page.get_by_role("link", name="XCom Files").click()
    return window.tab


def card(tab, key):
    return tab.get_by_role("region", name=key, exact=True)


def test_the_tab_lists_and_previews_stored_xcoms(site, visit):
    tab = open_tab(visit(), site.page_of("extract"))
    expect(tab.get_by_role("heading")).to_have_text(["return_value", "totals"])
    records = card(tab, "return_value")
    expect(records.get_by_role("listitem")).to_have_text(["JSON Lines", "2.8 MiB", "25,000 rows", "6 columns"])
    expect(records.locator("th .name")).to_have_text(["id", "issued", "country", "total", "coupon", "lines"])
    expect(records.locator("th .type").nth(3)).to_have_text("DECIMAL(18,2)")
    first = ["1001", "2026-01-01", "DE", "19.90", "SPRING", '[{"sku":"A-0","quantity":1}]']
    expect(records.locator("tbody tr").first.locator("td")).to_have_text(first)
    expect(records).to_contain_text("First 20 of 25,000 rows.")
    expect(card(tab, "totals").locator("tbody tr")).to_have_count(4)


def test_a_task_without_files_says_so(site, visit):
    expect(open_tab(visit(), site.page_of("imports")).get_by_role("status")).to_contain_text("no XComs stored in files")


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
    window.page.evaluate("navigator.clipboard.writeText('')")
    button = card(open_tab(window, site.page_of("extract")), "return_value").locator(".copy")
    if not clipboard_api:
        button.evaluate("() => delete Navigator.prototype.clipboard")
    button.click()
    expect(button).to_have_text("Copied")
    assert window.page.evaluate("navigator.clipboard.readText()") == site.path_of("extract")


def test_download(site, visit):
    window = visit()
    tab = open_tab(window, site.page_of("extract"))
    with window.page.expect_download() as started:
        card(tab, "return_value").get_by_role("button", name="Download").click()
    assert started.value.suggested_filename == "extract.return_value.jsonl"
    assert started.value.path().read_bytes() == site.store.read(site.path_of("extract"))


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


@pytest.mark.skipif(AIRFLOW_VERSION < (3, 4), reason="Loops exist from Airflow 3.4")
def test_each_loop_iteration_shows_its_own(site, visit):
    site.run("looped", run_id=site.run_id)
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
    assert "Choose an iteration" in site.ask("xcoms", "rounds.step", "looped").json()["detail"]


def test_a_damaged_file_is_explained(site, visit):
    site.store.write(site.path_of("fragile", "short"), b"shirt")
    damaged = card(open_tab(visit(), site.page_of("fragile")), "short")
    expect(damaged.get_by_role("alert")).to_contain_text("its checksum differs")
    site.store.remove(site.path_of("fragile", "short"))
    damaged.get_by_role("button", name="Download").click()
    expect(damaged.get_by_role("alert")).to_contain_text("the file is missing")


def test_a_forged_row_offers_nothing(site, visit):
    tab = open_tab(visit(), site.page_of("forged"))
    expect(card(tab, "elsewhere").get_by_role("alert")).to_contain_text("not served")
    expect(tab.get_by_role("button", name="Download")).to_have_count(1)
    expect(card(tab, "stock")).to_contain_text("written by the stock backend")


def test_a_signed_out_user_sees_no_data(site, visit):
    page = visit(user=None).page
    page.goto(f"{site.url}/xcom-files/?invoices/extract/-1/{site.run_id}")
    expect(page.get_by_role("status")).to_contain_text("You are not signed in")
    expect(page.get_by_role("region")).to_have_count(0)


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
    expect(open_tab(window, site.page_of("extract")).get_by_role("region")).to_have_count(2)
