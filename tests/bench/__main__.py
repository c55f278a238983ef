"""Runs benchmarks, and prints the tables of docs/performance.md. scripts/bench starts this."""

import argparse

import growth
import hooks
import lives
import programs
import report_page
import samples
import servers
import top_speed
import watching
from contenders import adopt_orphans, reap_collectors
from trial import limit_time

BENCHMARKS = {
    "programs": programs.programs,
    "parts": programs.parts,
    "servers": servers.servers,
    "peers": lambda rounds: (programs.peers(rounds), servers.peers(rounds)),
    "hooks": hooks.hooks,
    "instructions": hooks.count_instructions,
    "fight": hooks.time_fight,
    "exact": lambda rounds: (hooks.time_exact(rounds), programs.exactly(rounds)),
    "walks": samples.walks,
    "samples": samples.samples,
    "lives": lives.lives,
    "stop": servers.stop,
    "memory": growth.memory,
    "growth": growth.growth,
    "watching": watching.watching,
    "top": top_speed.top,
    "page": report_page.time_page,
}


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", epilog="It needs an idle machine.")
    parser.add_argument("--rounds", type=int, default=21, help="more give narrower intervals")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"unknown benchmark {unknown.pop()}; there are {', '.join(BENCHMARKS)}")
    if options.rounds < 2:
        parser.error("--rounds must be 2 or more")
    adopt_orphans()
    for name in options.names or BENCHMARKS:
        limit_time(600 + 120 * options.rounds)
        BENCHMARKS[name](options.rounds)
        reap_collectors()


main()
