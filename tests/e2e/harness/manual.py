"""Reads the README and the pages under docs/, as far as their tests need."""

import re
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}

NOT_SHELL = {"alloy", "c", "ini", "json", "yaml"}


@dataclass
class Section:
    """From one heading to the next, of whatever level."""

    page: str
    anchor: str
    prose: str = ""
    commands: list = field(default_factory=list)

    @property
    def name(self):
        return f"{self.page}#{self.anchor}"

    def rows(self, first_heading):
        """Of its tables that begin with that heading, as dictionaries."""
        found = []
        for table in re.findall(r"(?:^\|.*\n)+", self.prose, re.M):
            headings, _, *rows = [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
                                  for line in table.splitlines()]
            if headings[0] == first_heading:
                found += [dict(zip(headings, row, strict=True)) for row in rows]
        return found


def code_in(text):
    return re.findall(r"`([^`]+)`", text)


def commands_in(language, block):
    """A block without a language is output, in which a command follows a prompt."""
    if language in NOT_SHELL:
        return []
    assert language in ("sh", ""), f"is a block of {language} for the shell?"
    lines = block.replace("\\\n", "").splitlines()
    if not language:
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    return [command for line in lines if (command := re.sub(r"(^| +)# .*", "", line))]


def read_sections(page):
    found = []
    parts = re.split(r"^ *```(\w*)\n(.*?)^ *```\n", PAGES[page].read_text(), flags=re.M | re.S)
    for prose, language, block in zip(parts[::3], [*parts[1::3], ""], [*parts[2::3], ""]):
        for line in prose.splitlines(keepends=True):
            if heading := re.match(r"#+ (.*)", line):
                anchor = re.sub(r"[^\w -]", "", heading[1].lower()).replace(" ", "-")
                found.append(Section(page, anchor))
            else:
                found[-1].prose += line
        found[-1].commands += commands_in(language, block)
    assert len({section.anchor for section in found}) == len(found), f"{page} repeats a heading"
    return found


SECTIONS = {section.name: section for page in PAGES for section in read_sections(page)}
