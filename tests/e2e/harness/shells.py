"""Interactive shells on a terminal, with prof's completion loaded as it is when installed."""

import os
import select
import shlex
import subprocess

from harness.sandbox import TIMEOUT_S

INSERT_ALL, TO_START, ERASE_LINE = "\x0f", "\x01", "\x01\x0b"
SAY = r"""say() { printf '\036'; printf '%s\037' "$@"; printf '\035'; }"""
STARTS = {
    "bash": (["bash", "--noprofile", "--norc", "-i"], r"""
        . /usr/share/bash-completion/bash_completion
        bind '"\C-o": insert-completions'
        """),
    "zsh": (["zsh", "-f", "-i"], r"""
        fpath=($XDG_DATA_DIRS/zsh/site-functions $fpath); autoload -U compinit; compinit -u -D
        all() { compstate[insert]=all; compstate[list]= }
        every() { local -a comppostfuncs=(all); _main_complete }
        zle -C every complete-word every; bindkey -e '^O' every; unsetopt auto_list
        """),
}


class Shell:
    def __init__(self, name, folder, environment):
        command, preparation = STARTS[name]
        self.terminal, other_end = os.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=other_end, stdout=other_end, stderr=other_end,
            cwd=folder, env={**environment, "TERM": "vt100", "HISTFILE": ""})
        os.close(other_end)
        self._type("; ".join([SAY, *map(str.strip, preparation.strip().splitlines()), "say"]))

    def close(self):
        self.process.kill()
        self.process.wait(TIMEOUT_S)
        os.close(self.terminal)

    def _type(self, keys):
        """Ends the line, and returns what `say` was given."""
        os.write(self.terminal, (keys + "\n").encode())
        seen = b""
        while b"\x1d" not in seen:
            assert select.select([self.terminal], [], [], TIMEOUT_S)[0], seen
            seen += os.read(self.terminal, 65536)
        said = seen.decode(errors="replace").partition("\x1e")[2]
        return said.partition("\x1d")[0].split("\x1f")[:-1]

    def tab(self, line):
        """The words of the line after a Tab, as the shell would pass them to a program."""
        return self._type(f"{line}\t{TO_START}say ")

    def offers(self, line):
        """Every completion of the line's last word."""
        typed = len(shlex.split(line + "x")) - 1
        words = self._type(f"{line}{INSERT_ALL}{TO_START}say ")
        return {word.rstrip("=/") for word in words[typed:]}

    def tab_and_erase(self, line):
        self._type(f"{line}\t{ERASE_LINE}say")
