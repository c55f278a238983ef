"""Usage: generate.py PROF FOLDER TEMPLATE...

Writes each NAME.in to FOLDER/NAME, with every @PART@ filled in from the help of that prof.
"""

import os
import re
import sys
from pathlib import Path

import completion
import manual
from prof_help import ask, read_commands


def main(prof: str, folder: str, *templates: str) -> None:
    prof = os.path.abspath(prof)
    commands = read_commands(prof)
    parts = {"VERSION": ask(prof, "--version").split()[-1],
             **manual.parts(commands), **completion.parts(commands)}
    for template in map(Path, templates):
        output = Path(folder, template.stem)
        output.unlink(missing_ok=True)  # After `sudo meson install` it may be root's.
        output.write_text(re.sub("@([A-Z_]+)@", lambda name: parts[name[1]], template.read_text()))


if __name__ == "__main__":
    main(*sys.argv[1:])
