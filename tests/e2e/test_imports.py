"""Imports point one way, as the tables of folders in docs/architecture.md say."""

import graphlib
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PUBLIC_HEADERS = "preload/include/"


def includes():
    """Pairs of a product file's path and the path of a project's file that it includes."""
    return [(str(path.relative_to(ROOT)), included)
            for top in ["shim", "preload", "proto", "cli"]
            for path in sorted((ROOT / top).rglob("*.[chS]"))
            for included in re.findall(r'^\s*#\s*include\s*"(.+)"', path.read_text(), re.MULTILINE)]


def table(end_of_heading):
    section = (ROOT / "docs/architecture.md").read_text().partition(end_of_heading + "\n")[2]
    return [line.split("|")[1:-1] for line in section.partition("\n\n")[0].splitlines()[1:]]


def allowed_prefixes():
    """By folder. The table calls a folder by its last part, as in `unwind/cpu.h`."""
    imports = {row[0].strip("` "): re.findall(r"[\w/.]+", row[-1])
               for row in table("| May import |")}
    folders = {Path(folder).name: folder for folder in imports}

    def prefix(name):
        folder, _, file = name.partition("/")
        return folders[folder] + file

    return {folder: (folder, PUBLIC_HEADERS, *map(prefix, names))
            for folder, names in imports.items()}


def test_every_include_is_one_that_the_table_allows():
    allowed, pairs = allowed_prefixes(), includes()
    assert pairs and not [
        (path, included) for path, included in pairs
        if ".." in included or not any(path.startswith(folder) and included.startswith(prefixes)
                                       for folder, prefixes in allowed.items())]


def test_the_folders_in_cli_form_no_cycle():
    folders = graphlib.TopologicalSorter()
    for pair in includes():
        user, used = (re.match(r"cli/\w+/", path) for path in pair)
        if user and used and user[0] != used[0]:
            folders.add(user[0], used[0])
    assert list(folders.static_order())


def test_the_collectors_folders_import_only_their_own_layer_and_those_below():
    layers = {folder: int(layer) for layer, folders, _ in table("| Folders | Job |")
              for folder in re.findall(r"\w+", folders)}
    pairs = [[re.match(r"preload/collector/(\w+)/", path) for path in pair] for pair in includes()]
    pairs = [(user, used) for user, used in pairs if user and used]
    assert pairs and not [(user.string, used.string) for user, used in pairs
                          if layers[user[1]] < layers[used[1]]]
