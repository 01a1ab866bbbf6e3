"""Drives every page of the dashboard in Chromium, times it and keeps screenshots.

Usage: python benchmarks/dashboard.py WORKSPACE SCREENSHOTS. It needs playwright, and chromium on PATH.
It asks one question in the chat, so give it a replay.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from watchdesk.interfaces.web.rendering import MENU

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
LOOKS = [(width, scheme) for width in (390, 1280) for scheme in ("light", "dark")]
DETAILS = {"report": "reports", "backtest": "backtests", "proposal": "proposals", "run": "runs"}


def drive(page, url, folder):
    base = url.partition("?")[0]
    page.on("console", lambda message: print("console:", message.text, message.location["url"]))
    page.goto(url)
    page.goto(f"{base}chat")
    page.fill("textarea", "600519")
    page.click("form button")
    page.wait_for_selector(".answer")
    paths = {name: name for name in MENU} | {"memory": "memory?q=600519"}
    for name, listing in DETAILS.items():
        page.goto(f"{base}{listing}")
        paths[name] = page.locator("td a").nth(int(name == "report")).get_attribute("href")  # past the chat's answer
    for name, path in paths.items():
        times = []
        for width, scheme in LOOKS:
            page.set_viewport_size({"width": width, "height": 900})
            page.emulate_media(color_scheme=scheme)
            assert page.goto(base + path).ok, path
            times.append(page.evaluate("performance.getEntriesByType('navigation')[0].responseEnd"))
            assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{path} is too wide"
            page.screenshot(path=folder / f"{name}-{width}-{scheme}.png")
        print(f"{name:12} first {times[0]:5.0f} ms, median {median(times):5.0f} ms", flush=True)
    page.goto(base + paths["backtest"])
    page.locator(".fact").first.click()
    print("source:", page.locator(":popover-open").inner_text())
    page.screenshot(path=folder / "source.png")
    page.goto(base + page.locator("a[href$='.html']").get_attribute("href"))
    page.screenshot(path=folder / "file.png", full_page=True)


if __name__ == "__main__":
    command = [sys.executable, "-m", "watchdesk", "-C", sys.argv[1], "--offline", "--json", "web", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
            drive(browser.new_page(), json.loads(server.stdout.readline())["url"], Path(sys.argv[2]))
        finally:
            server.terminate()
