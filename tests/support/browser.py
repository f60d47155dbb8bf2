"""Headless Chromium and Firefox, for the tests of the HTML report."""
import itertools
import json
import os
import shutil
import tempfile
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from support.harness import need, need_program

try:
    from selenium import webdriver
    from selenium.common.exceptions import JavascriptException
    from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
    from selenium.webdriver.common.by import By
    from selenium.webdriver.support.wait import WebDriverWait
except ImportError:
    webdriver = None

CONTROL, ENTER, ESCAPE = "\ue009", "\ue007", "\ue00c"

# A new query makes a browser load a page that it has open.
LOADS = itertools.count()

# Where scripts/deps puts it.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
GECKODRIVER = CACHE / "tracemark-geckodriver" / "bin" / "geckodriver"

QUIET_FLAGS = ["--headless=new", "--disable-gpu", "--disable-dev-shm-usage",
               "--disable-background-networking", "--disable-component-update", "--disable-sync",
               "--no-first-run", "--disable-quic", "--disable-extensions", "--no-proxy-server",
               "--host-resolver-rules=MAP * ^NOTFOUND",
               "--disable-features=BackForwardCache,SpareRendererForSitePerProcess"]

# With no proxy and no names to look up, whatever these miss still cannot leave the machine.
QUIET_PREFERENCES = {
    "network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False,
    "app.update.disabledForTesting": True, "app.normandy.enabled": False,
    "extensions.update.enabled": False, "media.gmp-manager.updateEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False, "toolkit.telemetry.enabled": False,
    "datareporting.healthreport.uploadEnabled": False, "dom.push.connection.enabled": False,
    "browser.region.network.url": "", "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtab.preload": False, "browser.sessionhistory.max_total_viewers": 0,
}


class Browser:
    """A subclass has a driver, and emulate(), console() and requests()."""

    def close(self):
        self.driver.quit()

    def open(self, path, address="", width=1280, height=800, dark=False):
        """address is what follows the "#"."""
        self.emulate(width, height, dark)
        url = f"{path.resolve().as_uri()}?{next(LOADS)}" + (address and f"#{address}")
        self.load(lambda: self.driver.get(url))
        return self

    def reload(self):
        self.load(self.driver.refresh)

    def load(self, navigate):
        """Firefox's driver may return early if the old page has just changed its address."""
        self.run("document.isOld = true")
        navigate()
        self.wait(lambda: self.run("return !document.isOld && document.readyState == 'complete'"))
        self.settle()

    def wait(self, condition):
        WebDriverWait(self.driver, 60, poll_frequency=0.05,
                      ignored_exceptions=[JavascriptException]).until(lambda _: condition())

    def back(self):
        self.driver.execute_async_script(
            "addEventListener('popstate', () => arguments[0](), {once: true}); history.back()")
        self.settle()

    def address(self, **expected):
        """What follows the "#", once the page has written these values there."""
        def fragment():
            return urlsplit(self.driver.current_url).fragment

        self.wait(lambda: set(parse_qsl(fragment())) >= set(expected.items()))
        return fragment()

    def settle(self):
        """Waits until the canvases have been painted."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def run(self, script, *args):
        return self.driver.execute_script(script, *args)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.one(selector).text

    def texts(self, selector):
        """Hidden text too."""
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map((each) => each.textContent)", selector)

    def is_in_sight(self, selector):
        """Whether its middle is in the window, with nothing in front."""
        return self.run("""
            const {x, y, width, height} = arguments[0].getBoundingClientRect();
            return arguments[0].contains(document.elementFromPoint(x + width / 2, y + height / 2));
        """, self.one(selector))

    def press(self, keys):
        """Wherever the focus is."""
        self.mouse().send_keys(keys).perform()
        self.settle()

    def click(self, selector, text=None):
        element = self.run("""
            const found = [...document.querySelectorAll(arguments[0])]
                .find((each) => each.textContent.includes(arguments[1]));
            found?.scrollIntoView({block: "center"});
            return found;
        """, selector, text or "")
        assert element, f"no {selector} has the text {text}"
        element.click()
        self.settle()

    def mouse(self):
        return webdriver.ActionChains(self.driver, duration=0)

    def wheel(self, element, pixels):
        self.mouse().scroll_from_origin(ScrollOrigin.from_element(element), 0, pixels).perform()
        self.settle()


class Chromium(Browser):
    def __init__(self):
        need(webdriver, "python3-selenium is not installed")
        options = webdriver.ChromeOptions()
        # The same engine as in the whole browser, for two thirds of the CPU time.
        options.binary_location = need_program("chromium-headless-shell")
        for flag in QUIET_FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.add_argument("--remote-debugging-pipe")  # only a driver opens that pipe
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        service = webdriver.chrome.service.Service(need_program("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)

    def emulate(self, width, height, dark):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [
            {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}]})

    def console(self):
        """What was logged since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def requests(self):
        """What was fetched since the last call, but for the page's own inline data."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]
        return [url for url in urls if not url.startswith("data:")]


class Firefox(Browser):
    TOOLBARS_HEIGHT = 85

    def __init__(self):
        need(webdriver, "python3-selenium is not installed")
        driver = shutil.which("geckodriver") or shutil.which(GECKODRIVER)
        need(driver, "geckodriver is not installed; with micromamba, scripts/deps test gets it")
        options = webdriver.FirefoxOptions()
        options.binary_location = need_program("firefox-esr")
        options.add_argument("-headless")
        for name, value in QUIET_PREFERENCES.items():
            options.set_preference(name, value)
        self.log = tempfile.NamedTemporaryFile("r", errors="replace")
        service = webdriver.firefox.service.Service(driver, service_args=["--host", "127.0.0.1"],
                                                    log_path=self.log.name)
        self.driver = webdriver.Firefox(service=service, options=options)

    def emulate(self, width, height, dark):
        assert not dark, "Firefox cannot be told the system's theme while it runs"
        self.driver.set_window_size(width, height + self.TOOLBARS_HEIGHT)

    def console(self):
        """The errors of pages since the last call."""
        return [line for line in self.log if line.startswith("JavaScript error: file:")]

    def requests(self):
        return self.run("return performance.getEntriesByType('resource').map((each) => each.name)")
