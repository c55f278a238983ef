"""The manual's tables against the product, both ways; and its links and paths."""

import json
import re

import pytest

from harness.manual import PAGES, ROOT, SECTIONS, code_in
from harness.profiles import Profile

CLIENT = ["grpc.md#reaching-a-server"]
REPORT = ["reports.md#options-of-every-report", *CLIENT]
LISTING = ["reports.md#prof-list-and-prof-disasm", *REPORT]

# The sections whose tables have each command's options.
OPTIONS = {
    "run": ["prof.md#prof-run", "remote.md#options"],
    "ps": ["prof.md#prof-ps"],
    "ctl": ["prof.md#prof-ctl", *CLIENT],
    "fetch": ["prof.md#prof-fetch", *CLIENT],
    "top": ["reports.md#prof-top", *REPORT],
    "list": ["reports.md#source-files", *LISTING],
    "disasm": LISTING,
    "spans": ["reports.md#prof-spans", *REPORT],
    "graph": ["reports.md#prof-graph", *REPORT],
    "report": ["reports.md#prof-report-and-prof-merge", *REPORT],
    "merge": ["reports.md#prof-report-and-prof-merge", *REPORT],
    "export": ["reports.md#prof-export", *REPORT],
    "serve": ["remote.md#options"],
    "push": ["fleets.md#pushing"],
    "doctor": ["doctor.md#checking-a-machine"],
}
FLAG = r"(?<![\w-])--?[a-z][\w-]*"


def column(section, heading):
    return {name for row in SECTIONS[section].rows(heading) for name in code_in(row[heading])}


def documented_settings():
    return {code_in(row["Setting"])[0]: row
            for row in SECTIONS["settings.md#settings"].rows("Setting")}


def options_in_help(text):
    """Gives each one's default: "" if it has none, and None if only the usage names it."""
    options = dict.fromkeys(re.findall(FLAG, text.partition("\n\n")[0]))
    for flag, row in re.findall(r"^  (-[\w-]+)(.*(?:\n   .*)*)", text, re.M):
        default = re.search(r"\(default\s+([^\s)]+)\)", row)
        options[flag] = default[1] if default else ""
    return options


def test_settings_and_their_defaults(box):
    process = box.start("obey", dir=None)
    process.ask("ping")
    defaults = box.ctl(process.pid, "get")
    del defaults["ok"], defaults["messages"]
    rows = documented_settings()
    assert set(rows) == set(defaults)
    for name, default in defaults.items():
        # A default that is no value is described in words.
        stated = re.fullmatch(r"`([^`]*)`", rows[name]["Default"])
        assert (stated[1] if stated else "") == default, name
        reply = box.ctl(process.pid, "set", name, default, status=None)
        assert reply["ok"] != rows[name]["Setting"].endswith("*"), name
    process.finish()


def test_commands_and_their_arguments(box):
    listed = box.prof("ctl", box.serve().pid, "help").output.splitlines()
    assert column("settings.md#commands", "Command") == {line.split("  ")[0] for line in listed}


def test_kinds_and_their_sample_types(box, refusal):
    rows = {code_in(row["Kind"])[0]: row for row in SECTIONS["profiles.md#kinds"].rows("Kind")}
    known = re.search(r"the kinds are (\S+)", refusal("run", "--profiles", "?" * 9, status=2))[1]
    assert set(rows) == set(known.split(","))
    box.run("true", profiles=",".join(column("profiles.md#kinds", "Kind")), symbols="none")
    assert len(box.files("*")) == len(rows)
    rows["allocs"] = rows["heap"]
    for path in box.files():
        stated = rows[path.suffixes[-2][1:]]["Sample types"].split(", ")
        for words, (name, unit) in zip(stated, Profile(path).types, strict=True):
            assert words in (name, f"{name}/{unit}"), path.name


def test_what_all_stands_for(box):
    sentence = re.search(r"`all` stands for (.*?)\.", SECTIONS["profiles.md#kinds"].prose, re.S)[1]
    reply = box.ctl(box.serve(profiles="all").pid, "get", "profiles")
    assert set(code_in(sentence)) == set(reply["profiles"].split(","))


def test_reserved_labels():
    source = (ROOT / "preload/control/labels.c").read_text()
    table = re.search(r"own_label_keys\[\w*\] = {(.*?)}", source, re.S)[1]
    reserved = re.findall(r'"(\w+)"', table)
    assert column("profiles.md#kinds", "Label") == set(reserved)


def test_profs_commands(prof):
    commands = set(re.findall(r"^  (\w+)", prof("--help").stdout, re.M))
    assert column("prof.md#prof", "Command") == {f"prof {command}" for command in commands}
    assert set(OPTIONS) == commands


@pytest.mark.parametrize("command", OPTIONS)
def test_options_and_their_defaults(prof, command):
    documented = {option.split()[0]: row.get("Default", "").strip("`")
                  for section in OPTIONS[command] for row in SECTIONS[section].rows("Option")
                  for option in code_in(row["Option"])}
    if command == "run":
        documented |= {"--" + name.replace("_", "-"): "" for name in documented_settings()}
    real = options_in_help(prof(command, "--help").stdout)
    assert set(documented) == set(real)
    assert documented == {flag: documented[flag] if default is None else default
                          for flag, default in real.items()}


def test_the_doctors_checks(box):
    checks = json.loads(box.prof("doctor", "--json").output)["checks"]
    assert column("doctor.md#the-checks", "Key") == set(checks)


def test_prose_names_only_real_commands_options_and_variables(prof):
    flags = {command: {"--help", *options_in_help(prof(command, "--help").stdout)}
             for command in OPTIONS}
    for section in SECTIONS.values():
        for code in code_in(section.prose):
            if call := re.match(r"prof ([a-z]+)", code):
                own_part = code.partition(" -- ")[0]
                assert set(re.findall(FLAG, own_part)) <= flags[call[1]], section.name
    variables = {name for path in PAGES.values()
                 for name in re.findall(r"LIBPROF_(\w+)", path.read_text())}
    assert variables - {"TREE"} <= {name.upper() for name in documented_settings()}


def links_of(section):
    targets = re.findall(r"\]\(([^)]+)\)", section.prose)
    return [target.partition("#")[::2] for target in targets if "://" not in target]


def test_links_lead_somewhere():
    broken = []
    for section in SECTIONS.values():
        for file, anchor in links_of(section):
            path = PAGES[section.page].parent / (file or section.page)
            if not path.exists() or (anchor and f"{path.name}#{anchor}" not in SECTIONS):
                broken.append((section.name, file, anchor))
    assert not broken


def test_the_readme_lists_every_page():
    assert {file for file, _ in links_of(SECTIONS["README.md#manual"])} >= {
        f"docs/{page}" for page in PAGES if page != "README.md"}


def test_source_files_that_are_named_exist():
    """The manual may leave out the start of a path."""
    sources = [str(path) for top in ["shim", "preload", "proto", "cli", "tests", "scripts", "docs",
                                     "examples"] for path in (ROOT / top).rglob("*")]
    named = {code for section in SECTIONS.values() for code in code_in(section.prose)
             if re.fullmatch(r"[\w/]+\.(c|cc|h|py|js|sql)|scripts/\w+", code)}
    assert "recorder/kernel.h" in named
    assert not [name for name in named if not any(path.endswith("/" + name) for path in sources)]
