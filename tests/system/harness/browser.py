"""Opens corebusy's HTML pages in headless Chromium, with the network switched off."""

import os
import shutil
import time

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        switches = "headless disable-gpu disable-quic disable-background-networking"
        switches += " disable-component-update disable-dev-shm-usage window-size=1280,1400"
        for switch in switches.split() + ["no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(f"--{switch}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"), env={**os.environ, "TZ": "UTC"})
        self.driver = webdriver.Chrome(service=service, options=options)
        self.driver.set_network_conditions(offline=True, latency=0, throughput=0)

    def open(self, path):
        """Returns the seconds until the page is drawn."""
        self.driver.get("about:blank")
        started = time.monotonic()
        self.driver.get(path.as_uri())
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )
        return time.monotonic() - started

    def errors(self):
        """Since the last call. The page's policy makes any request for another file one."""
        return [each["message"] for each in self.driver.get_log("browser") if each["level"] == "SEVERE"]

    def value(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.find(selector).text

    def table(self, name):
        """[{heading: text}]"""
        headings, *rows = self.value(
            f"[...document.querySelectorAll('#{name} tr')]"
            ".map((row) => [...row.cells].map((cell) => cell.textContent))"
        )
        return [dict(zip(headings, row)) for row in rows]

    def frames(self):
        """{name: share of the flame graph's width}, of the widest frame with each name."""
        frames = self.value(
            "[...document.querySelectorAll('.frame')]"
            ".map((box) => [box.textContent, box.offsetWidth / box.parentElement.offsetWidth])"
        )
        return dict(sorted(frames, key=lambda frame: frame[1]))

    def _point_at(self, actions, seconds):
        plot = self.find("#busy .plot")
        x = self.value(f"charts[0].xOf({seconds})") - plot.size["width"] / 2
        return actions.move_to_element_with_offset(plot, round(x), 0)

    def hover(self, seconds):
        """Times are from the start of the run."""
        self._point_at(webdriver.ActionChains(self.driver, duration=0), seconds).perform()

    def drag(self, start, end):
        actions = self._point_at(webdriver.ActionChains(self.driver, duration=0), start)
        self._point_at(actions.click_and_hold(), end).release().perform()

    def heat_at(self, quantity, row, seconds, reach=0):
        """The [red, green, blue, alpha] of a heat map's pixels within `reach` of that time."""
        return self.value(
            f"""((canvas, x) => Array.from({{length: {2 * reach + 1}}}, (_, i) =>
                [...canvas.getContext('2d').getImageData(x + i - {reach}, {row}, 1, 1).data])
            )(document.querySelector('#{quantity} .heat canvas'),
              Math.round(charts[0].xOf({seconds}) - charts[0].graph.getArea().x))"""
        )
