"""A headless Chromium that can reach only the loopback interface, for the tests, bench/web and
scripts/screenshots."""

import contextlib
import http.client
import importlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from typing import Any

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--disable-dev-shm-usage", "--disable-lcd-text", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
STARTS = 4


class Missing(Exception):
    """Chromium, its driver or Selenium is not installed."""


class Browser:
    """It reads the page by scripts, as a reference to an element may not outlast a refresh."""

    def __init__(self, webdriver: Any, driver: Any, patience: int) -> None:
        self.keys = webdriver.Keys
        self.driver = driver
        self._webdriver = webdriver
        self._patience = patience

    def open(self, address: str) -> None:
        self.driver.get(address)

    def value(self, expression: str, *arguments: Any) -> Any:
        return self.driver.execute_script(f"return {expression}", *arguments)

    def until(self, expression: str, *arguments: Any) -> Any:
        """Returns the expression's first true value."""
        deadline = time.monotonic() + self._patience
        pause = 0.02
        while not (value := self.value(expression, *arguments)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"gave up waiting for {expression} {arguments}. The page says:\n"
                                   f"{self.value('document.body.innerText')}\n{self.errors()}")
            time.sleep(pause)
            pause = min(2 * pause, 0.5)
        return value

    def texts(self, selector: str) -> list[str]:
        return list(self.value("[...document.querySelectorAll(arguments[0])].map(e => e.textContent)",
                               selector))

    def await_text(self, selector: str, text: str = "") -> None:
        self.until("[...document.querySelectorAll(arguments[0])]"
                   ".some(e => e.textContent.includes(arguments[1]))", selector, text)

    def await_plots(self) -> None:
        self.until("document.querySelector('canvas') && globalThis.Chart &&"
                   " [...document.querySelectorAll('canvas')].every(c => Chart.getChart(c))")

    def press(self, *keys: str) -> None:
        self._webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": scale, "mobile": False})

    def prefer(self, scheme: str) -> None:
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def errors(self) -> list[str]:
        """The console's errors since the last call, less broken connections, which the page retries."""
        return [entry["message"] for entry in self.driver.get_log("browser") if "net::ERR_" not in entry["message"]]

    def requests(self) -> set[str]:
        """The addresses that pages have asked for since the last call."""
        events = (json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance"))
        return {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"
                and event["params"]["documentURL"].startswith(("http", "file:"))}


def start_driver(webdriver: Any, program: str, driver_program: str, home: str, patience: int) -> Any:
    options = webdriver.ChromeOptions()
    options.binary_location = program
    profile = tempfile.mkdtemp(dir=home)
    for flag in [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.ignore_local_proxy_environment_variables()
    options.add_experimental_option("browserStartupTimeout", 1000 * patience)
    # The first tab is blank, and not a search engine's page.
    options.add_experimental_option("prefs", {"session.restore_on_startup": 4,
                                              "session.startup_urls": ["about:blank"]})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE", "performance": "INFO"})
    service = webdriver.chrome.service.Service(driver_program, env={**os.environ, "HOME": home})
    return webdriver.Chrome(service=service, options=options)


@contextlib.contextmanager
def chromium(patience: int) -> Iterator[Browser]:
    program, driver_program = shutil.which("chromium"), shutil.which("chromedriver")
    try:
        webdriver: Any = importlib.import_module("selenium.webdriver")
        failure: Any = importlib.import_module("selenium.common").WebDriverException
    except ImportError:
        webdriver = None
    if not (program and driver_program and webdriver):
        raise Missing("needs chromium, chromium-driver and python3-selenium")
    with tempfile.TemporaryDirectory(prefix="bulkhead-chromium.", ignore_cleanup_errors=True) as home:
        # Selenium frees the driver's port before the driver binds it, and waits a fixed 30 seconds.
        for starts_left in reversed(range(STARTS)):
            try:
                driver = start_driver(webdriver, program, driver_program, home, patience)
                break
            except failure:
                if starts_left == 0:
                    raise
        try:
            driver.set_script_timeout(patience)
            driver.set_page_load_timeout(patience)
            yield Browser(webdriver, driver, patience)
        finally:
            # The driver may exit before it has answered the request to do so.
            with contextlib.suppress(OSError, http.client.HTTPException):
                driver.quit()
            driver.service.process.kill()
            driver.service.process.wait()
