"""How fast the page of `prof report` opens and responds, on a large profile."""

import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from contenders import BUILD
from figures import heading, row
from harness.browser import Browser
from harness.windows import MS, timed, write_kind

STACKS, FRAMES, FUNCTIONS, REPEATS = 100_000, 20_000, 5_000, 9

# Runs an action, and gives the milliseconds until the picture after it has been painted.
TIMED_ACTION = """
const [find, done] = [selector => document.querySelector(selector), arguments[1]];
const box = (x, y) => {
    const { left, top, width } = find(".flame canvas").getBoundingClientRect();
    return { clientX: left + x * width, clientY: top + y };
};
const key = name => dispatchEvent(new KeyboardEvent("keydown", { key: name }));
const isOdd = arguments[0] % 2;
requestAnimationFrame(() => {
    const start = performance.now();
    ACTION;
    setTimeout(() => done(performance.now() - start));
});
"""
ACTIONS = [
    ("zoom in, out", "view=flame", "isOdd ? key('Escape') : "
     "find('.flame canvas').dispatchEvent(new MouseEvent('click', box(0.02, 110)))"),
    ("search", "view=flame",
     "find('#search').value = `_${arguments[0]}`; find('#search').oninput()"),
    ("invert", "view=flame", "find('#invert').click()"),
    ("filter", "view=flame&kind=wall", "find('#filter-state').value = isOdd ? '' : 'running';"
     "find('#filter-state').onchange()"),
    ("sort the table", "view=table", "find('#functions-by-cum').click()"),
    ("step a frame", "bars=100", "key('ArrowRight')"),
    ("step, against typical", "bars=100&versus=typical", "key('ArrowRight')"),
    ("zoom the bars", "", "find('#bars').dispatchEvent(new WheelEvent('wheel', { deltaY: -100 }))"),
]


def distinct_stacks(chance):
    """Walks of 10 to 40 calls through a call graph, in which each function has favourites."""
    names = [f"engine::module_{n % 97}::function_{n}" for n in range(FUNCTIONS)]
    callees = [chance.sample(range(FUNCTIONS), 6) for _ in names]
    stacks = set()
    while len(stacks) < STACKS:
        stack = [0]
        for _ in range(chance.randint(10, 40)):
            stack.append(callees[stack[-1]][min(int(chance.expovariate(1.5)), 5)])
        stacks.add(tuple(stack))
    return [[names[function] for function in stack] for stack in sorted(stacks)]


def write_window(folder):
    chance = random.Random(1)
    stacks = distinct_stacks(chance)
    chance.shuffle(stacks)
    where = {"thread": "game", "tid": 1}
    for kind, labels in [("cpu", [{}]), ("wall", [{"state": "running"}, {"state": "blocked"}])]:
        write_kind(folder, kind, [
            timed(stack, 1.6, frame=1 + i % FRAMES, **where, **chance.choice(labels))
            for i, stack in enumerate(stacks)])
    write_kind(folder, "spans", [
        timed("frame", 7 + chance.expovariate(1), frame=1 + i, start=i * 8 * MS, **where)
        for i in range(FRAMES)])


def print_row(work, times_ms):
    row(work, f"{statistics.median(times_ms):.0f} ms", f"{max(times_ms):.0f} ms")


def time_page(_):
    with tempfile.TemporaryDirectory() as name, Browser((1920, 1080)) as browser:
        folder = Path(name)
        page = folder / "report.html"
        write_window(folder)
        start = time.perf_counter()
        subprocess.run([BUILD / "prof", "report", folder, "-o", page], check=True, timeout=120)
        print(f"\nprof report, {STACKS:,} stacks in each of cpu and wall, {FRAMES:,} frames: "
              f"{page.stat().st_size / 1e6:.1f} MB in {time.perf_counter() - start:.1f} s")
        heading("Work", "Median", "Slowest")
        for work, fragment in [("open, flame graph", "view=flame"), ("open, frames", "")]:
            print_row(work, [browser.open(page, fragment).run(
                "return performance.getEntriesByName('shown')[0].startTime") for _ in range(5)])
        for work, fragment, action in ACTIONS:
            browser.open(page, fragment)
            script = TIMED_ACTION.replace("ACTION", action)
            print_row(work, [browser.driver.execute_async_script(script, repeat)
                             for repeat in range(REPEATS)])
        if errors := browser.errors():
            raise SystemExit("\n".join(errors))
