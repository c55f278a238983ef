"""Drives the page of `prof report` in headless Chromium, as its reader would."""

import json
import os
import shutil
from urllib.parse import parse_qs, urlsplit

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from harness.sandbox import TIMEOUT_S, wait_for

ROW_HEIGHT = 20
FLAME = ".flame canvas"


def start_chromium(size):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "disable-dev-shm-usage", "host-resolver-rules=MAP * ~NOTFOUND",
                 *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    driver.set_page_load_timeout(TIMEOUT_S)
    driver.set_script_timeout(TIMEOUT_S)
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False})
    return driver


class Browser:
    """Elements are named by CSS selectors, and places on a canvas by fractions of its width."""

    def __init__(self, size=(1280, 800)):
        self.driver = start_chromium(size)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.quit()

    def open(self, path, fragment=""):
        # An address that differs only in its fragment would not load the page again.
        if self.driver.current_url.startswith(path.as_uri()):
            self.driver.get("about:blank")
        self.driver.get(f"{path.as_uri()}#{fragment}")
        wait_for(lambda: self.run("return performance.getEntriesByName('shown').length"),
                 "the page", TIMEOUT_S)
        return self

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".filter(each => !each.closest('[hidden]')).map(each => each.textContent)",
                        selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def rows(self, table):
        return self.run("return [...document.querySelectorAll(arguments[0] + ' tbody tr')]"
                        ".map(row => [...row.cells].map(cell => cell.textContent))", table)

    def click(self, selector):
        self.find(selector).click()

    def choose(self, selector, value):
        Select(self.find(selector)).select_by_value(value)

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def place(self, canvas, across, y):
        box = self.run("return document.querySelector(arguments[0]).getBoundingClientRect()",
                       canvas)
        return int(box["left"] + across * box["width"]), int(box["top"] + y)

    def point(self, canvas, across, y, button=None, drag_to=None):
        actions = ActionBuilder(self.driver, duration=0)
        pointer = actions.pointer_action
        pointer.move_to_location(*self.place(canvas, across, y))
        if button is not None:
            pointer.pointer_down(button)
            if drag_to is not None:
                pointer.move_to_location(*self.place(canvas, drag_to, y))
            pointer.pointer_up(button)
        actions.perform()

    def tooltip(self, canvas, across, y):
        self.point(canvas, across, y)
        return self.texts("#tooltip > div")

    def color(self, canvas, across, y):
        """Red, green, blue and alpha."""
        return self.run("const canvas = document.querySelector(arguments[0]);"
                        "return [...canvas.getContext('2d')"
                        ".getImageData(arguments[1] * canvas.width, arguments[2], 1, 1).data]",
                        canvas, across, y)

    def box(self, across, row):
        """The name and amount of a flame graph's box, or [] where there is none."""
        return self.tooltip(FLAME, across, (row + 0.5) * ROW_HEIGHT)[:2]

    def box_color(self, across, row):
        return self.color(FLAME, across, row * ROW_HEIGHT + 1)[:3]

    def click_box(self, across, row, button=0):
        self.point(FLAME, across, (row + 0.5) * ROW_HEIGHT, button)

    def click_bar(self, across, drag_to=None):
        self.point("#bars", across, 100, 0, drag_to)

    def turn_wheel(self, canvas, across, pixels):
        actions = ActionBuilder(self.driver)
        actions.wheel_action.scroll(*self.place(canvas, across, 10), delta_y=pixels)
        actions.perform()

    def address(self):
        return parse_qs(urlsplit(self.driver.current_url).fragment)

    def errors(self):
        """Since the last call: exceptions, and whatever the page's policy refused."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]

    def requests(self):
        """The addresses asked for since the last call."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        return [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]
