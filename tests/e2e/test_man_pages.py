"""The man pages, as man shows them, against the product."""

import re
import subprocess

import pytest
from conftest import BUILD, ROOT
from harness import help_text
from harness.sandbox import PATH, TIMEOUT_S


def render(name):
    result = subprocess.run(
        ["man", "--warnings=w", "--local-file", BUILD / "packaging" / name],
        env={"PATH": PATH, "LANG": "C.UTF-8", "MANWIDTH": "80"},
        capture_output=True, text=True, timeout=TIMEOUT_S)
    assert (result.returncode, result.stderr) == (0, "")
    _, *parts = re.split(r"^(?:   )?(\S.*)\n", result.stdout, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2]))


@pytest.fixture(scope="module")
def library_page():
    return render("libprof.7")


def terms(section):
    return set(re.findall(r"^ {7}(\w+)", section, re.MULTILINE))


def test_prof_page_holds_every_commands_help(prof):
    page = render("prof.1")
    for command in help_text.subcommands(prof):
        text = page[f"prof {command}"]
        if "OPTIONS OF EVERY REPORT" in text:
            text += page["OPTIONS OF EVERY REPORT"]
        words = [set(re.findall(r"[\w-]+", each)) for each in (prof(command, "-h").stdout, text)]
        assert words[0] - words[1] <= {"Usage", "Options", "of", "every", "report"}, command


def test_library_page_has_every_kind(library_page, prof):
    assert terms(library_page["KINDS"]) == help_text.kinds(prof)


def test_library_page_has_every_setting_and_command(library_page, box):
    host = box.serve()
    variables = re.findall(r"^ {7}LIBPROF_(\w+)$", library_page["ENVIRONMENT"], re.MULTILINE)
    assert set(map(str.lower, variables)) == help_text.settings(box, host)
    assert terms(library_page["COMMANDS"].partition("\n\n")[2]) == help_text.verbs(box, host)


def test_library_page_declares_what_the_header_does(library_page):
    header = (ROOT / "preload/include/libprof.h").read_text()
    declared = re.findall(r"^static inline (\w+ prof_\w*[a-z]\(.*\)) {", header, re.MULTILINE)
    assert declared
    assert re.findall(r"^ {7}(.*\));$", library_page["MARKS IN SOURCE"], re.MULTILINE) == declared
