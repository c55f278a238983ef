"""Usage: bundle.py PAGE_HTML OUTPUT_C DEPFILE

Puts the page's style and modules into its HTML, and writes that as a C array.

The modules become one, each after those that it imports. Two top-level names that clash are then a
syntax error, so they cannot go unnoticed.
"""

import base64
import hashlib
import re
import sys
from pathlib import Path
from string import Template

IMPORT = re.compile(r'^import \{[\w\s,]+\} from "(.+)";\n', re.MULTILINE)


def add_module(path: Path, modules: dict[Path, str]) -> None:
    if path in modules:
        return
    source = path.read_text(encoding="utf-8")
    for imported in IMPORT.findall(source):
        add_module((path.parent / imported).resolve(), modules)
    modules[path] = IMPORT.sub("", source)


def allowed_by_hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def main(page: Path, output: Path, depfile: Path) -> None:
    modules: dict[Path, str] = {}
    add_module(page.with_name("main.js").resolve(), modules)
    script = "\n".join(modules.values())
    style_path = page.with_suffix(".css").resolve()
    style = style_path.read_text(encoding="utf-8")
    # The browser then refuses all network use, and any script but this one.
    policy = (f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
              f"script-src {allowed_by_hash(script)}; style-src {allowed_by_hash(style)}")
    html = Template(page.read_text(encoding="utf-8")).substitute(
        policy=policy, style=style, script=script)

    rows = [",".join(map(str, line)) for line in html.encode().splitlines(keepends=True)]
    output.write_text("const unsigned char page_html[] = {\n" + ",\n".join(rows) + ",0};\n")
    inputs = [str(path).replace(" ", "\\ ") for path in [style_path, *modules]]
    depfile.write_text(f"{output}: {' '.join(inputs)}\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
