"""Remakes the pictures beside it from real runs, on an idle machine:

    scripts/python docs/pictures/remake.py
"""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / "build"

subprocess.run([ROOT / "scripts/setup", "build", "test"], check=True)
subprocess.run([ROOT / "scripts/build", "build", "-Dtests=enabled"], check=True)
sys.path[:0] = [str(ROOT / "tests/e2e"), str(BUILD / "tests")]

from harness.browser import Browser  # noqa: E402
from harness.sandbox import Installation, Sandbox  # noqa: E402
from harness.servers import Redis  # noqa: E402


def take_picture(box: Sandbox, name: str, size: tuple[int, int], fragment: str = "",
                 clicks: Sequence[str] = ()) -> None:
    box.prof("report", box.out, "-o", "report.html")
    with Browser(size) as browser:
        browser.open(box.folder / "report.html", fragment)
        for selector in clicks:
            browser.click(selector)
        browser.driver.save_screenshot(str(HERE / name))


def flame_graph(box: Sandbox) -> None:
    redis = Redis(box, cpu_hz=2000)
    redis.client("redis-benchmark", "-q", "-n", 400000, "-r", 100000, "-P", 200,
                 "-t", "set,get,lpush,sadd,zadd,hset")
    redis.stop()
    take_picture(box, "flame-graph.png", (1280, 560))


def frames(box: Sandbox) -> None:
    (box.folder / "game").symlink_to(BUILD / "examples/example_frames")
    box.run("./game")
    take_picture(box, "frames.png", (1280, 670), "stack=step", ["#slowest", "#versus"])


for picture in [frames, flame_graph]:
    with Sandbox(Installation(BUILD)) as sandbox:
        picture(sandbox)
