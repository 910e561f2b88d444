"""The report in a real browser."""

import shutil

from playwright.sync_api import expect, sync_playwright
from support import program, wplse

from wplse_sim import run_study

NAMES = ["</pre></title><script>window.ran = 1</script>", '"><img src=x onerror="window.ran = 1">', "{{ 7*7 }} $x^$ σ²"]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def test_the_page_stands_alone_and_names_stay_text(tmp_path):
    chromium = program("chromium")
    study = {
        "name": NAMES[0],
        "description": NAMES[1],
        "replications": 12,
        "scenarios": [{"name": NAMES[1], "n": 20, "beta": [1, 0]}],
        "methods": [{"name": name, "tuning": lam} for lam, name in enumerate(NAMES, 1)],
        "tables": [{"name": NAMES[0], "caption": NAMES[1], "metrics": ["squared_error"]}],
    }
    results = run_study(study, tmp_path / "out")
    wplse("report", tmp_path / "out")
    address = shutil.copy(tmp_path / "out/report.html", tmp_path / "alone.html").as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
        page, complaints, requests = context.new_page(), [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)

        assert page.locator("h1").inner_text() == NAMES[0]
        assert set(page.locator(".ranking tbody th").all_inner_texts()) == set(NAMES)
        assert page.evaluate("window.ran") is None and page.locator("script").count() == 1
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4

        for label, suffix in (("CSV", "csv"), ("LaTeX", "tex")):
            block = page.locator(".formats details", has=page.get_by_text(label, exact=True)).first
            block.locator("summary").click()
            block.locator("button").click()
            expect(block.locator("button")).to_have_text("Copied")
            file = tmp_path / "out/tables" / f"{results.laid_out[0].name}.{suffix}"
            assert page.evaluate("navigator.clipboard.readText()").splitlines() == file.read_text("utf-8").splitlines()

        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert complaints == []
        assert [url for url in requests if not url.startswith("data:")] == [address]
