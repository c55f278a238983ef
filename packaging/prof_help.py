"""Reads the help of a built prof, which is all that the man pages and completions know of it."""

import re
import subprocess
from dataclasses import dataclass, field

OPTION = re.compile(r"((?:-\w, )?--?[\w-]+)(?: ([A-Z][^a-z\s]*))? +(\S.*)")
OPTION_IN_USAGE = re.compile(r"(?<![\w-])(--?[a-z][\w-]*)(?: ([A-Z]+))?")
KIND_LIST = re.compile(r"\bcpu(?:,\w+){5,}")
CONTINUATION = " " * 8


@dataclass
class Row:
    """An indented line: a term, and its meaning in one line or more."""
    term: str
    lines: list[str]


@dataclass
class Block:
    """What stands between blank lines: prose, then perhaps rows."""
    prose: list[str] = field(default_factory=list)
    indented: list[str] = field(default_factory=list)

    def starts_with(self, text: str) -> bool:
        return bool(self.prose) and self.prose[0].startswith(text)

    def rows(self) -> list[Row]:
        rows: list[Row] = []
        for line in self.indented:
            text = line.strip()
            if rows and line.startswith(CONTINUATION):
                rows[-1].lines.append(text)
            elif option := OPTION.fullmatch(text):
                rows.append(Row(" ".join(filter(None, option.group(1, 2))), [option[3]]))
            else:
                term, *meaning = re.split(r"  +", text, maxsplit=1)
                rows.append(Row(term, meaning))
        return rows


@dataclass
class Setting:
    flag: str
    meaning: str
    allowed: str
    default: str

    @property
    def name(self) -> str:
        return self.flag.lstrip("-").replace("-", "_")


@dataclass
class Option:
    flag: str
    value: str  # As the help shows it, such as FILE; empty for a switch.
    meaning: str


@dataclass
class Command:
    name: str
    arguments: str
    summary: str
    usages: list[str]
    blocks: list[Block]

    def rows_under(self, heading: str) -> list[Row]:
        return [row for block in self.blocks if block.starts_with(heading) for row in block.rows()]

    def settings(self) -> list[Setting]:
        settings = []
        for row in self.rows_under("Settings"):
            if len(row.lines) == 2:
                allowed, _, default = row.lines[1].partition("; default ")
                settings.append(Setting(row.term, row.lines[0], allowed, default))
        return settings

    def fixed_settings(self) -> list[str]:
        """The names that its help lists as fixed at load."""
        text = " ".join(line for block in self.blocks for line in block.prose)
        listed = re.search(r"fixed at load: ([^.]*)", text)
        return listed[1].split(", ") if listed else []

    def options(self) -> list[Option]:
        """Without the settings."""
        found = {flag: Option(flag, value, "")
                 for flag, value in OPTION_IN_USAGE.findall(" ".join(self.usages))}
        for row in (row for block in self.blocks for row in block.rows()):
            if row.term.startswith("-"):
                flags, _, value = row.term.replace(", ", ",").partition(" ")
                for flag in flags.split(","):
                    found[flag] = Option(flag, value, " ".join(row.lines))
        for setting in self.settings():
            del found[setting.flag]
        return [*found.values(), Option("--help", "", "show the help")]

    def operands(self) -> list[str]:
        """Such as REGEX and PROFILE..., in order."""
        bare = OPTION_IN_USAGE.sub("", self.arguments)
        return [word for word in re.findall(r"[A-Z]+(?:\.\.\.)?", bare)
                if word not in ("SETTINGS", "OPTION...")]

    def kinds(self) -> list[str]:
        """Those that its help lists, if it does."""
        lines = [line for block in self.blocks for line in block.prose + block.indented]
        listed = KIND_LIST.search("\n".join(lines))
        return listed[0].split(",") if listed else []


def parse_block(text: str) -> list[Block]:
    blocks = [Block()]
    for line in text.splitlines():
        if line.startswith(" "):
            blocks[-1].indented.append(line)
        elif blocks[-1].indented:
            blocks.append(Block([line]))
        else:
            blocks[-1].prose.append(line)
    return blocks


def ask(prof: str, *arguments: str) -> str:
    return subprocess.run([prof, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout


def read_commands(prof: str) -> dict[str, Command]:
    commands = {}
    for name, rest in re.findall(r"^  (\S+)( .*)", ask(prof, "--help"), re.MULTILINE):
        # The summary begins at the first word with a capital and a small letter.
        arguments, summary = re.split(r" (?=[A-Z][a-z])", rest, maxsplit=1)
        usage, *others = ask(prof, name, "--help").split("\n\n")
        usages = [line.removeprefix("Usage:").strip() for line in usage.splitlines()]
        blocks = [block for text in others for block in parse_block(text)]
        commands[name] = Command(name, arguments.strip(), summary, usages, blocks)
    return commands
