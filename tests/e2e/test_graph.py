"""prof graph, as Graphviz itself reads and draws it."""

import json
import random
import subprocess
from xml.etree import ElementTree

import pytest

from harness.foreign import cpu
from harness.sandbox import TIMEOUT_S

STACKS = {"parse<read<main": 70, "emit<main": 20, "parse<emit<main": 9, "main": 1}


@pytest.fixture
def graph(prof, tmp_path):
    """Gives the legend, the nodes by name, and the edges by the names at their ends."""

    def draw(*arguments):
        prof("graph", *arguments, "-o", tmp_path / "graph.dot")
        drawn = json.loads(subprocess.run(["dot", "-Tdot_json", tmp_path / "graph.dot"], check=True,
                                          capture_output=True, timeout=TIMEOUT_S).stdout)
        names = [node["label"].split("\\n")[0] for node in drawn["objects"]]
        edges = {(names[edge["tail"]], names[edge["head"]]): edge
                 for edge in drawn.get("edges", [])}
        return drawn["label"], dict(zip(names, drawn["objects"])), edges

    return draw


def test_nodes_and_edges_are_sized_by_cost(graph, tmp_path):
    legend, nodes, edges = graph(cpu(STACKS).write(tmp_path / "a"))
    assert nodes["emit"]["label"] == r"emit\nflat 200 ms (20.0%)\ncum 290 ms (29.0%)"
    assert sorted(nodes, key=lambda name: float(nodes[name]["fontsize"])) == [
        "read", "main", "emit", "parse"]
    assert {ends: edge["label"].strip() for ends, edge in edges.items()} == {
        ("main", "read"): "700 ms", ("read", "parse"): "700 ms", ("main", "emit"): "290 ms",
        ("emit", "parse"): "90.0 ms"}
    assert float(edges["main", "read"]["penwidth"]) > float(edges["main", "emit"]["penwidth"])
    assert "Total cpu: 1.00 s" in legend and "CPU time spent in the function's own code" in legend


def test_pruning_bridges_what_it_leaves_out(graph, tmp_path):
    legend, nodes, edges = graph(cpu(STACKS).write(tmp_path / "a"), "-n", "3")
    assert set(nodes) == {"main", "emit", "parse"} and "3 of 4 functions" in legend
    assert edges["main", "parse"]["style"] == "dashed" and "style" not in edges["main", "emit"]


def test_a_tangle_stays_legible(graph, tmp_path):
    rng = random.Random(1)
    stacks = {"<".join(f"f{rng.randrange(300)}" for _ in range(12)) + "<main": 1
              for _ in range(500)}
    _, nodes, edges = graph(cpu({**stacks, "hot<main": 50}).write(tmp_path / "a"))
    assert len(nodes) == 30 and len(edges) <= 60 and "hot" in nodes
    assert {callee for _, callee in edges} == set(nodes) - {"main"}


def test_a_difference_is_red_and_blue(graph, tmp_path):
    _, nodes, _ = graph(cpu({"up": 3, "down": 1}).write(tmp_path / "after"), "--base",
                        cpu({"up": 1, "down": 3}).write(tmp_path / "before"))
    hues = {name: float(node["fillcolor"].split()[0]) for name, node in nodes.items()}
    assert hues["up"] < 0.1 and 0.5 < hues["down"] < 0.7
    assert "+20.0 ms" in nodes["up"]["label"] and "-20.0 ms" in nodes["down"]["label"]


@pytest.mark.parametrize("name, start", [
    ("a.svg", b"<?xml"), ("a.PDF", b"%PDF"), ("a.png", b"\x89PNG"), ("a.dot", b"digraph"),
])
def test_formats(prof, tmp_path, name, start):
    prof("graph", cpu(STACKS).write(tmp_path / "a"), "-o", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_hostile_names_stay_text(prof, tmp_path):
    names = ['"]; n9 [URL="x', "\\N\\l\\", "<script>&lt;&x;", "\x1b\n\uffff", "語" * 200]
    builder = cpu({"f": 1}, comments=[f"command: {names[0]}", f"note: {names[2]}"])
    builder.sample([builder.location(name) for name in names], [1, 10**9])
    path = builder.write(tmp_path / "a")
    svg = ElementTree.fromstring(prof("graph", path, "-o", "-", "--format", "svg").stdout)
    texts = [element.text for element in svg.findall(".//{*}text")]
    assert {*names[:3], "\\x1b\\x0a\ufffd", "語" * 10, f"note: {names[2]}"} <= set(texts)
    assert len(svg.findall(".//{*}g[@class='node']")) == 6 and not svg.findall(".//{*}a")


def test_failures_are_explained_and_leave_no_file(refusal, prof, tmp_path):
    path, svg = cpu(STACKS).write(tmp_path / "a"), tmp_path / "a.svg"
    assert "apt install graphviz" in refusal("graph", path, "-o", svg, env={"PATH": "/absent"})
    assert "svg, pdf, png or dot" in refusal("graph", path, "-o", "a.gif", status=2)
    assert "No sample passes" in refusal("graph", path, "-o", svg, "--focus", "absent")
    assert list(tmp_path.iterdir()) == [path]
    prof("graph", path, "-o", tmp_path / "a.dot", env={"PATH": "/absent"})
