"""The daemon's pages and the HTML file, in headless Chromium."""

from urllib.parse import quote

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from fairwatch.config.model import Model
from fairwatch.render.html import report_page
from fairwatch.replay.run import replay
from tests.support.daemon import RunningDaemon, eventually
from tests.support.logs import OBSERVED, REGION, alerts_of, make_log, step
from tests.support.programs import need

MARKUP = "</script><img src=x onerror=alert(1)>'\"{{7}}"
ODD_NAME = "<b>né & co?#"
ATTRIBUTES = OBSERVED | REGION
SETTINGS = {
    "attributes": ATTRIBUTES,
    "baseline": {"first": "30m"},
    "features": ["x0", "income"],
    "alerts": {"page": {"calibration": False}},
}
QUIET_FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
# The share of each chart's pixels that have a colour, which its axes and grid do not.
COLOURED = """() => [...document.querySelectorAll('.plot')].map((plot) => {
    const canvas = plot.querySelector('canvas');
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    let coloured = 0;
    for (let at = 0; at < data.length; at += 4) coloured += data[at + 3] > 100 && data[at + 2] - data[at] > 90;
    return coloured / (data.length / 4);
})"""


def incident_log(rows=14_000):
    """The score follows income, which falls for the group with markup in its name."""
    fall = pl.Series(step(rows, 9000, 0, 0.3)) * (pl.col("group") == "b")
    return (
        make_log(rows, gap=0)
        .with_columns(income=pl.col("score") - fall, group=pl.col("group").replace("b", MARKUP))
        .with_columns(score=pl.col("income").clip(0, 1))
    )


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    models = {"empty": SETTINGS, "m": SETTINGS, ODD_NAME: SETTINGS}
    daemon = RunningDaemon(tmp_path_factory.mktemp("pages"), {"models": models}).start()
    try:
        daemon.post(incident_log()).raise_for_status()
        daemon.post(make_log(8000, gap=0), model=quote(ODD_NAME)).raise_for_status()
        waiver = {"attribute": "region", "until": "2100-01-01", "reason": MARKUP}
        daemon.http.post("/v1/models/m/waivers", json=waiver).raise_for_status()
        daemon.report(quote(ODD_NAME))
        eventually(lambda: any(alert["causes"] for alert in alerts_of(daemon.report(), severity="page")))
        yield daemon
    finally:
        daemon.stop()
        daemon.http.close()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium"), args=QUIET_FLAGS.split())


@pytest.fixture
def visit(browser, running):
    """Opens a page. Afterwards, nothing may have gone wrong in it, and nothing have been asked of another origin."""
    pages, errors, requests = [], [], []

    def open_page(address, **options):
        pages.append(page := browser.new_page(base_url=running.url, **options))
        page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
        page.on("pageerror", errors.append)
        page.on("request", lambda request: requests.append(request.url))
        page.set_default_timeout(120_000)
        page.clock.install()
        page.goto(address)
        return page

    expect.set_options(timeout=60_000)
    open_page.errors = errors
    yield open_page
    for page in pages:
        assert page.locator("img, b").count() == 0
        page.close()
    assert errors == []
    assert [url for url in requests if not url.startswith((f"{running.url}/", "file://"))] == []


def test_the_fleet_lists_the_paging_model_first_and_links_to_each(visit):
    page = visit("/")
    assert page.locator("h1").inner_text() == "1 of 3 models is paging"
    assert page.locator(".model h2").all_inner_texts() == ["m ▲ Page", "empty ○ No data", f"{ODD_NAME} ✓ No open alert"]
    page.get_by_role("link", name=ODD_NAME).click()
    page.get_by_role("link", name="7d").click()
    expect(page.locator("[aria-current]")).to_have_text("7d")
    assert page.locator("h1").inner_text() == ODD_NAME


def test_an_incidents_first_screen_says_what_who_why_and_what_to_do(visit, running):
    page = visit("/models/m/incident?attribute=group")
    paged = alerts_of(running.report(), severity="page")[0]
    snapshot = running.http.get(f"/v1/models/m/snapshots/alert-{paged['id']}").json()
    assert page.url.endswith(f"/models/m/snapshots/{snapshot['id']}")
    assert page.locator(".headline").inner_text() == snapshot["headline"]
    what, who, why, action = page.locator(".answer").all_inner_texts()
    assert (what[-5:], who, why) == (f"{snapshot['after']:.3f}", MARKUP, "An input changed: income")
    assert snapshot["next_step"]["text"].split(" around ")[0] in page.locator(".answers").inner_text()
    assert action == "Fix the data"
    expect(page.locator(".answers")).to_be_in_viewport(ratio=1)
    assert page.locator(".waterfall rect").count() == len(snapshot["causes"]) + 3
    assert min(page.evaluate(COLOURED)) > 0.001
    runbook, section = page.get_by_role("link", name="Runbook").evaluate("link => link.href").split("#")
    assert (section, f'id="{section}"' in running.http.get(runbook).text) == ("fairnesspage", True)


def test_a_models_charts_are_drawn_and_users_text_stays_text(visit):
    page = visit("/models/m")
    coloured = page.evaluate(COLOURED)
    assert len(coloured) == 15 and min(coloured) > 0.001
    for place in (".legend", ".heat", ".note", ".records"):
        assert MARKUP in "".join(page.locator(place).all_inner_texts()), place
    assert {"baseline", "alert", "limit"} <= set(page.locator(".legend").first.inner_text().split())
    page.locator(".u-over").nth(1).hover()
    expect(page.locator(".readout").nth(1)).to_contain_text(MARKUP)


def test_pages_fit_a_phone_in_the_dark(visit):
    page = visit("/models/empty", viewport={"width": 360, "height": 740}, color_scheme="dark")
    for path in ("/", "/models/m", "/models/m/incident"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 24)"


def test_a_page_refreshes_itself_and_says_when_it_cannot(visit, running):
    page = visit("/models/empty")
    assert "No predictions have come yet" in page.locator("main").inner_text()
    running.post('{"score": "high"}', model="empty")
    running.report_with("empty", rejected=1)
    page.clock.fast_forward(30_000)
    expect(page.locator("main")).to_contain_text("Every prediction so far was rejected (1)")
    expect(page.locator("#unreachable")).to_be_hidden()
    assert visit.errors == []
    page.context.set_offline(True)
    page.clock.fast_forward(30_000)
    expect(page.locator("#unreachable")).to_be_visible()
    visit.errors[:] = [error for error in visit.errors if "ERR_INTERNET_DISCONNECTED" not in error]


def test_the_policy_stops_any_script_but_the_pages_own(visit):
    page = visit("/")
    page.evaluate("document.body.appendChild(document.createElement('script')).append('window.ran = true')")
    assert page.evaluate("window.ran") is None
    assert all("Content Security Policy" in error for error in eventually(lambda: page.title() and visit.errors))
    visit.errors.clear()


def test_the_file_stands_alone(visit, tmp_path):
    result = replay("m", Model(**SETTINGS), [incident_log()])
    path = tmp_path / "report.html"
    path.write_text(report_page({"m": result.report()}, {"m": result.monitor}), "utf-8")
    page = visit(path.as_uri(), offline=True)
    assert min(page.evaluate(COLOURED)) > 0.001
    assert all(
        link.startswith("#") for link in page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    )
    page.get_by_role("link", name="See the evidence").first.click()
    expect(page.locator(":target .waterfall")).to_contain_text("income")


def test_links_that_lead_nowhere_get_a_page_with_a_way_back(running):
    for path in ("/models/nope", "/models/m?window=5y", "/models/m/snapshots/alert-999"):
        response = running.http.get(path)
        assert (response.status_code, "See all models" in response.text) == (404, True)
    calm = running.http.get(f"/models/{quote(ODD_NAME)}/incident?attribute=group", follow_redirects=True)
    assert (calm.status_code, calm.url.path) == (200, f"/models/{ODD_NAME}")
    assert "frame-ancestors 'none'" in calm.headers["content-security-policy"]
