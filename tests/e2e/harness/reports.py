"""Reads what prof's reports print, in a pipe or on a terminal."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import tty
import unicodedata

from harness.sandbox import TIMEOUT_S


def flats(report):
    return {row["name"]: row["flat"] for row in report["functions"]}


def width(text):
    return sum(1 + (unicodedata.east_asian_width(character) == "W") for character in text)


class Screen:
    """The terminal of a running command."""

    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.shown = b""

    def read(self, until=None):
        """Gives all that was shown, once that holds `until` or else the command has ended."""
        while not (until and until.encode() in self.shown):
            assert select.select([self.descriptor], [], [], TIMEOUT_S)[0], self.shown
            try:
                self.shown += os.read(self.descriptor, 65536)
            except OSError:  # Nobody has the terminal open any more.
                break
        return self.shown.decode()


@contextlib.contextmanager
def on_terminal(*command, columns=80, rows=24, **environment):
    screen, terminal = pty.openpty()
    tty.setraw(terminal)
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    environment = {"PATH": os.defpath, "TERM": "xterm", "PAGER": "", **environment}
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=terminal, stderr=terminal,
                               env=environment)
    os.close(terminal)
    try:
        yield Screen(screen)
        assert process.wait(TIMEOUT_S) == 0
    finally:
        process.kill()
        process.wait()
        os.close(screen)
