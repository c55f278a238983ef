"""The parts of prof(1) and libprof(7) that come from prof's help, as roff."""

import re
from collections.abc import Iterable

from prof_help import KIND_LIST, Block, Command, Row, Setting

SHARED_HEADING = "Options of every report"


def plain(text: str) -> str:
    """Keeps what is to be typed as ASCII, and no line a request."""
    escapes = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "^": r"\(ha", "~": r"\(ti"}
    return ("\\&" if text.startswith(".") else "") + "".join(escapes.get(c, c) for c in text)


def prose(text: str) -> str:
    spaced = KIND_LIST.sub(lambda kinds: kinds[0].replace(",", ", "), text)
    return re.sub(r"\\\(ga(.*?)\\\(ga", r"\\fB\1\\fR", plain(spaced))


def syntax(text: str) -> str:
    """Bold for what is typed as it stands, italics for what stands for something."""
    pieces = re.split(r"([A-Z]+|[a-z-][a-z-]*)", text)
    return "".join(plain(piece) if index % 2 == 0 else
                   rf"\f{'I' if piece.isupper() else 'B'}{plain(piece)}\fR"
                   for index, piece in enumerate(pieces))


def entry(term: str, meaning: str) -> list[str]:
    return [".TP", term, prose(meaning)]


def row_entries(rows: Iterable[Row]) -> list[str]:
    return [line for row in rows for line in entry(syntax(row.term), " ".join(row.lines))]


def setting_meaning(setting: Setting) -> str:
    default = f" The default is `{setting.default}`." if setting.default else ""
    return f"{setting.meaning}. Takes {setting.allowed}.{default}"


def examples(rows: Iterable[Row]) -> list[str]:
    lines = []
    for row in rows:
        lines += [plain("# " + remark) for remark in row.lines]
        lines.append(rf"\fB{plain(row.term)}\fR")
    return [".IP", ".EX", *lines, ".EE"]


def render(block: Block, settings: Iterable[Setting] = ()) -> list[str]:
    lines = [".PP", *map(prose, block.prose)]
    if block.starts_with("Example"):
        return lines + examples(block.rows())
    by_flag = {setting.flag: setting for setting in settings}
    return lines + row_entries(
        Row(row.term + " VALUE", [setting_meaning(by_flag[row.term])]) if row.term in by_flag
        else row for row in block.rows())


def parts(commands: dict[str, Command]) -> dict[str, str]:
    sections: list[str] = []
    shared: list[Block] = []
    reports = []
    for command in commands.values():
        sections += [f".SS prof {command.name}", "\n.br\n".join(map(syntax, command.usages))]
        for index, block in enumerate(command.blocks):
            if block.starts_with(SHARED_HEADING):
                reports.append(f"`{command.name}`")
                shared = [Block([f"The reports are {', '.join(reports)}."], block.indented),
                          *command.blocks[index + 1:]]
                sections += [".PP", r"See also \fBOPTIONS OF EVERY REPORT\fR."]
                break
            sections += render(block, command.settings())
    return {name: "\n".join(lines) for name, lines in {
        "SUMMARIES": row_entries(Row(name, [each.summary]) for name, each in commands.items()),
        "COMMANDS": sections,
        "REPORT_OPTIONS": [line for block in shared for line in render(block)],
        "ENVIRONMENT": [line for setting in commands["run"].settings() for line in
                        entry(f".B LIBPROF_{setting.name.upper()}", setting_meaning(setting))],
        "CONTROL_COMMANDS": row_entries(commands["ctl"].rows_under("Commands")),
    }.items()}
