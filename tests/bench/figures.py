"""Medians with their spread, printed as the tables of docs/performance.md."""

import math
import statistics


def confidence_interval(values):
    """Holds the true median 19 times in 20, whatever the noise is like; with fewer than six values
    it is only their range."""
    ordered, count = sorted(values), len(values)
    cut = 0
    while sum(math.comb(count, below) for below in range(cut + 2)) <= 0.025 * 2**count:
        cut += 1
    return ordered[cut], ordered[count - 1 - cut]


def figure(values, unit, digits=1, sign=""):
    """The median, and in brackets how well it is known."""
    low, high = confidence_interval(values)
    median, low, high = (f"{number:{sign},.{digits}f}"
                         for number in [statistics.median(values), low, high])
    return f"{median}{unit} ({low} to {high})"


def added(values, unit, digits=1):
    return figure(values, unit, digits, "+")


def percent_more(ratios):
    is_large = statistics.median(ratios) > 1.2
    return added([100 * (ratio - 1) for ratio in ratios], "%", 0 if is_large else 1)


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def rotated(items, turn):
    """Who goes first changes with each turn, so that drift favours nobody."""
    turn %= len(items)
    return [*items[turn:], *items[:turn]]
