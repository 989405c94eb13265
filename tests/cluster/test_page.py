"""The page of `bulkhead web`, and `bulkhead report --html`, in Chromium."""

import json
import os
import re

import pytest
from chromium import Missing, chromium
from harness import ONE_NODE, PATIENCE, wait_for
from web import Web

pytestmark = pytest.mark.xdist_group("page")

MARKUP = "<img src=x onerror=alert(1)></script><!--<script>\"'&amp;"
HOSTILE = MARKUP + "\x1b[2J\t\u202e\x85" + os.fsdecode(b"\xff") + "W" * 80
SHOWN = MARKUP + "U+001B[2J\\tU+202EU+0085\ufffd" + "W" * 80
FOCUS_IS = "document.activeElement.id === arguments[0]"


@pytest.fixture(scope="module")
def shared_browser():
    try:
        with chromium(PATIENCE) as browser:
            yield browser
    except Missing as missing:
        pytest.skip(str(missing))


@pytest.fixture
def browser(shared_browser, site):
    """Leaves the page before its server goes."""
    shared_browser.resize(1300, 800)
    shared_browser.prefer("light")
    shared_browser.errors()
    shared_browser.requests()
    yield shared_browser
    shared_browser.open("about:blank")


def sign_in(browser, web):
    browser.open(f"{web.url}/#token={web.token()}")
    browser.await_text("h1", "Queue")


def check_page(browser):
    """Users' text has made no element, and nothing is wider than a phone."""
    assert browser.value("document.querySelectorAll('main :is(img, script)').length") == 0
    assert not re.search("[\x1b\u202e\x85]", browser.value("document.title + document.querySelector('main').outerHTML"))
    browser.resize(360, 700)
    browser.until("innerWidth === 360 && document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    browser.resize(1300, 800)
    browser.until("innerWidth === 1300")


def test_every_view_shows_hostile_text_as_text_and_fits_a_phone(site, browser):
    site.up(conf=ONE_NODE)
    web = Web(site)
    site.run("ln", "-s", "/bin/sleep", "<b>\x1b" + os.fsdecode(b"\xff"))
    leave = "setsid ./\\<b* 600 & until grep -q '<b>' /proc/$!/comm; do sleep 0.05; done"
    job = site.start(leave, "-J", HOSTILE, "--comment", HOSTILE, "--mem=300M", "-t", "100")
    held = site.submit("true", "--hold", "-J", HOSTILE)
    site.run("scontrol", "update", "NodeName=n1", "State=DRAIN", f"Reason={HOSTILE}")

    sign_in(browser, web)
    assert web.token() not in browser.driver.current_url
    assert browser.texts("td.name-cell") == [SHOWN, SHOWN]
    assert browser.texts("td.reason-cell") == ["n1", "JobHeldUser"]
    browser.open(f"{web.url}/#/queue?why={held}")
    browser.await_text("tr.why", site.run("bulkhead", "why", held).splitlines()[0])
    check_page(browser)

    browser.open(f"{web.url}/#/nodes")
    browser.await_text("#troubles", SHOWN)
    assert browser.texts("#node-n1 .badge") == ["Draining"]
    check_page(browser)
    browser.open(f"{web.url}/#/node/n1")
    browser.await_text("#verdict", SHOWN)
    assert browser.texts("td.id-cell") == [job]
    browser.await_plots()
    check_page(browser)

    browser.prefer("dark")
    browser.open(f"{web.url}/#/job/{job}")
    browser.await_text("h1", f"Job {job} {SHOWN}")
    browser.await_text("#verdict", "has been running on n1")
    browser.await_text("#plot-memory .legend", "Used peak")
    browser.await_plots()
    assert SHOWN in browser.texts("#details dd")
    assert browser.value("getComputedStyle(document.body).backgroundColor") == "rgb(15, 19, 26)"
    site.release()
    browser.await_text("#verdict", f"Job {job} completed")
    browser.await_text("#leftovers", "<b>")
    assert "subreaper" in browser.texts("#guarantees li")
    [suggested] = browser.texts("#suggestion code")
    assert f"Suggested: {suggested}\n" in site.run("bulkhead", "report", job, text=False).decode(errors="replace")
    check_page(browser)

    browser.open(f"{web.url}/#/ended")
    browser.await_text("td.name-cell", SHOWN + "leftovers")
    check_page(browser)
    browser.open(f"{web.url}/#/efficiency")
    browser.await_text(".worst", SHOWN)
    check_page(browser)
    assert browser.errors() == []
    requests = browser.requests()
    assert f"{web.url}/page/chart.min.js" in requests
    assert [address for address in requests if not address.startswith((f"{web.url}/", "data:"))] == []


def test_the_keyboard_is_enough(site, browser):
    site.up(conf=ONE_NODE + "NodeName=n2 CPUs=1 RealMemory=100\n")
    web = Web(site)
    keys = browser.keys
    ids = site.run("bulkhead-submit-many", 55, "--hold", "--wrap", "true").split()
    ids.sort(key=int)
    array = site.submit("true", "--hold", "--array=1-7", "-J", "Needle")
    expired = site.run("scontrol", "token", "lifespan=1").strip().removeprefix("SLURM_JWT=")

    browser.open(f"{web.url}/")
    browser.until(FOCUS_IS, "token")
    browser.press(f"SLURM_JWT={web.token()}", keys.ENTER)
    browser.await_text("#pager", "1–50 of 56")
    browser.press("n")
    browser.await_text("#pager", "51–56 of 56")
    assert browser.texts("td.id-cell") == [*ids[50:], f"{array}_[1-7]"]

    # The focus stays with its job while the rows move under it.
    browser.press("jjjk")
    browser.until(FOCUS_IS, f"job-{ids[51]}-0")
    assert browser.value("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    site.run("scancel", ids[0])
    browser.await_text("#pager", "51–55 of 55")
    assert browser.value(FOCUS_IS, f"job-{ids[51]}-0")
    browser.press(keys.TAB, keys.TAB, keys.ENTER)
    browser.await_text("tr.why", f"Job {ids[51]} is held")

    browser.press("/", "needle")
    browser.until("document.querySelectorAll('td.id-cell').length === 1")
    browser.press(keys.ENTER, keys.ENTER)
    browser.await_text("h1", f"Array {array} Needle")
    assert browser.texts(".about span")[0] == "7 tasks"
    browser.driver.back()
    browser.await_text("h1", "Queue")
    assert browser.value("document.getElementById('search').value") == "needle"

    browser.press("3")
    browser.await_text("h1", "Nodes")
    browser.press("/", keys.ENTER, keys.ARROW_RIGHT, keys.ENTER)
    browser.await_text("h1", "Node n2")
    assert browser.errors() == []

    wait_for(lambda: web.ask("GET", "/bulkhead/v1/caller", token=expired).status == 401, "the token to expire")
    browser.value("sessionStorage.setItem('bulkhead-token', arguments[0])", expired)
    browser.until(FOCUS_IS, "token")
    assert browser.value("sessionStorage.length") == 0 and browser.texts("#tabs") == []
    browser.press(web.token(), keys.ENTER)
    browser.await_text("h1", "Node n2")


def test_a_large_map_and_a_leaking_node(site, browser):
    """Neither can be had here, so the server's replies are changed on their way in."""
    site.up(conf=ONE_NODE)
    sign_in(browser, Web(site))
    browser.driver.execute_script("""
        const [fetchReal, name] = [fetch, arguments[0]];
        window.fetch = async (address, options) => {
          const data = await (await fetchReal(address, options)).json();
          if (data.nodes) data.nodes = Array.from({length: 5000}, (_, i) => ({
            ...data.nodes[0], name: `n${i + 1}`, state: i % 10 ? 'mixed' : 'down', reason: i % 10 ? undefined : 'lost'}));
          const latest = {time: 9, unreclaimable_bytes: 9e9, lazy_bytes: 0, lost_bytes: 2 ** 32, dying_cgroups: 0, jobs: 0};
          if (data.jobs && data.name) data.ledger = {
            latest, history: [{...latest, time: 1, lost_bytes: 0}], caches: [{name: 'kmalloc-64', lost_bytes: 2 ** 32}],
            suspects: [{job: '7.1', name, user: 'ada', bytes: 2 ** 32, confidence: 'certain'},
                       {job: '', name: '', user: '', bytes: 1024, confidence: 'possible'}]};
          return Response.json(data);
        };""", MARKUP)
    keys = browser.keys
    browser.press("3")
    browser.until("document.querySelectorAll('#map a').length === 5000")
    assert browser.value("document.querySelectorAll('#map [tabindex=\"0\"]').length") == 1
    browser.press("/", keys.ENTER, keys.END, keys.ARROW_LEFT)
    assert browser.value("document.activeElement.ariaLabel").startswith("n4999: mixed")
    browser.press(keys.HOME, keys.ARROW_DOWN)
    assert browser.value("document.activeElement.offsetLeft === document.getElementById('node-n1').offsetLeft")
    assert not browser.value(FOCUS_IS, "node-n1")
    browser.await_text("#troubles", "the first 50 of 500")
    check_page(browser)
    browser.press(keys.HOME, keys.ENTER)
    browser.await_text("#suspects", f"7.1 {MARKUP}ada4 GBcertainprivate")
    assert browser.value("document.querySelector('#suspects a').hash") == "#/job/7?attempt=1"
    browser.await_text("#plot-kernel .legend", "Lost peak 4 GB")
    browser.await_plots()
    check_page(browser)
    assert browser.errors() == []


def test_a_report_stands_alone(site, browser):
    site.up(conf=ONE_NODE)
    job = site.submit("exit 3", "-J", HOSTILE, "--comment", HOSTILE, "--mem=64M")
    assert site.await_end(job) == "FAILED"
    assert "not found" in site.refusal("bulkhead", "report", "999", "--html")
    html = site.run("bulkhead", "report", job, "--html")

    # The job is too short for a timeline, and has no GPU. It gets both, with an unknown point.
    [data] = re.findall('<script type="application/json" id="job">(.*?)</script>', html, re.DOTALL)
    assert "<" not in data
    record = json.loads(data)
    record["report"]["gpu"]["gpus"] = 2
    record["report"]["timeline"] = {
        "interval_ms": 1000, "length_ms": 2500, "memory_limit_bytes": 64 << 20,
        "points": [{"memory_bytes": size, "gpu_permille": 1500} for size in (1 << 20, None, 3 << 20)]}
    for name, text in ("real", html), ("drawn", html.replace(data, json.dumps(record).replace("<", "\\u003c"))):
        path = site.work / f"{name}.html"
        path.write_text(text)
        browser.open(path.as_uri())
        browser.await_text("h1", f"Job {job} {SHOWN}")
        browser.await_text("#verdict", "failed with exit code 3")
        assert browser.texts("a") == []
        assert {address for address in browser.requests() if not address.startswith("data:")} == {path.as_uri()}
    browser.await_plots()
    lines = browser.value("Chart.getChart(document.querySelector('#plot-memory canvas')).data.datasets"
                          ".map(line => [line.label, line.data.map(point => [point.x, point.y])])")
    assert lines[0] == ["Used", [[0, 1 << 20], [1, 1 << 20], [1, None], [2, None], [2, 3 << 20], [2.5, 3 << 20]]]
    assert [(label, points[0]) for label, points in lines[1:]] == [("Limit", [0, 64 << 20])]
    assert browser.texts("#plot-gpu .legend") == ["Busy peak 1.5", "Held 2"]
    assert browser.texts("#plot-stall .frame") == ["Not measured"]
    check_page(browser)
    assert browser.errors() == []


def test_a_reader_keeps_their_place_and_sees_what_is_in_force(site, browser):
    site.up(conf=ONE_NODE)
    web = Web(site)
    site.run("bulkhead-submit-many", 100, "--hold", "--wrap", "true")
    late = site.submit("true", "--begin=uts4000000000", "--array=9990-9999")
    failed = site.submit("exit 3")
    site.await_end(failed)
    browser.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"})
    sign_in(browser, web)

    browser.value("scrollTo(0, 1e6), document.getElementById('next').click()")
    browser.await_text("#pager", "51–100")
    assert abs(browser.value("document.getElementById('listing').getBoundingClientRect().top")) < 1
    row = browser.value("(row = document.querySelectorAll('a.row')[30]).focus(), scrollTo(0, 900), row.click(), row.id")
    browser.await_text("#request", "CPUs1Memory100 MB a CPU")
    assert browser.value("scrollY") == 0
    for come_back in browser.driver.back, browser.driver.refresh:
        come_back()
        browser.until(f"scrollY === 900 && {FOCUS_IS}", row)

    browser.open(f"{web.url}/#/queue?state=suspended&reason=Licenses")
    browser.await_text("#listing", "No job here matches")
    assert browser.texts(".chip[aria-current]") == ["Suspended0", "Licenses0"]
    browser.press("m")
    browser.await_text(".chip[aria-current]", "User ")
    browser.press("2")
    browser.await_text("td.exit-cell", "3:0")
    assert browser.texts("#mine[aria-current]") == ["My jobs"]

    # An ended row opens its own attempt, whose page learns of a requeue.
    browser.value("document.querySelector('a.row').click()")
    browser.await_text("#details", f"Output and errors{site.work}/slurm-{failed}.out")
    site.run("scontrol", "requeuehold", failed)
    browser.await_text("#superseded", "latest attempt is pending")
    browser.await_text("#verdict", "failed with exit code 3")

    browser.resize(360, 700)
    browser.open(f"{web.url}/#/job/{late}?why={late}_9990")
    browser.await_text("tr.why", "may not start before 2096-10-02 16:06:40.")
    assert browser.value("[...document.querySelectorAll('td.id-cell')].every(id => id.scrollWidth <= id.clientWidth)")
    for nothing in "job/", "node/.", "job/1/why":
        browser.open(f"{web.url}/#/{nothing}")
        browser.await_text("#refusal", "names no job or node")
    browser.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": ""})
    assert browser.errors() == []


def test_tabs_share_a_token_until_one_signs_out(site, browser):
    site.up(conf=ONE_NODE)
    web = Web(site)
    driver = browser.driver
    first = driver.current_window_handle
    sign_in(browser, web)
    driver.switch_to.new_window("tab")
    second = driver.current_window_handle
    try:
        browser.open(f"{web.url}/#/nodes")
        browser.await_text("h1", "Nodes")
        assert browser.value("document.cookie + localStorage.length") == "0"

        # The first tab is elsewhere, and does not hear of the sign-out.
        driver.switch_to.window(first)
        browser.open("about:blank")
        driver.switch_to.window(second)
        browser.value("document.getElementById('sign-out').click()")
        driver.switch_to.window(first)
        browser.open(f"{web.url}/")
        browser.until(FOCUS_IS, "token")
        assert browser.value("sessionStorage.length") == 0

        browser.press(web.token(), browser.keys.ENTER)
        driver.switch_to.window(second)
        browser.await_text("h1", "Nodes")
        browser.value("document.getElementById('sign-out').click()")
        driver.switch_to.window(first)
        browser.await_text("h1", "Sign in")
    finally:
        driver.switch_to.window(second)
        driver.close()
        driver.switch_to.window(first)
