"""Settings in the environment and on the FIFO."""

import pytest

DEFAULTS = {
    "profiles": "cpu,heap,mutex", "start": "now", "duration": "none", "interval": "none",
    "keep": "all", "dir": "", "fifo": "", "cpu_hz": "auto", "cpu_timer": "auto",
    "heap_rate": "512K", "mutex_fraction": "1", "max_depth": "256", "children": "on", "only": "all",
    "wall_hz": "auto", "heap_growth": "none", "block_rate": "10us", "slow": "none",
    "frame": "none", "scope": "none",
    "labels": "none", "symbols": "full", "log": "stderr", "requests": "off", "trace_limit": "32M",
}


def settings_of(box, process):
    reply = box.ctl(process.pid, "get")
    return {name: value for name, value in reply.items() if name not in ("ok", "messages")}


def test_an_empty_value_means_the_default(box):
    process = box.serve(**{name: "" for name in DEFAULTS})
    assert settings_of(box, process) == DEFAULTS
    assert process.log() == ""


def test_values_in_every_spelling(box):
    process = box.serve(profiles="Heap, CPU", start="1.5m", duration="2H", interval="90", keep=3,
                        cpu_hz="Auto", cpu_timer="POSIX", heap_rate="1.5MiB", children="No",
                        symbols="Names\r")
    assert settings_of(box, process) == {
        **DEFAULTS, "profiles": "cpu,heap", "start": "90s", "duration": "2h", "interval": "90s",
        "keep": "3", "cpu_timer": "posix", "heap_rate": "1536K", "children": "off",
        "symbols": "names", "dir": str(box.out), "fifo": str(box.fifo)}


@pytest.mark.parametrize("name, value, expected", [
    ("cpu_hz", "fast", "auto, or a number from 0 to 20000"),
    ("heap_rate", "-1", "a size"),
    ("max_depth", "4097", "from 1 to 4096"),
    ("profiles", "cpu,mutx", "did you mean mutex?"),
    ("start", "later", "now, manual or a time"),
    ("labels", "thread=x", "reserved"),
    ("symbols", "some", "full, names or none"),
    ("cpuhz", "100", "did you mean LIBPROF_CPU_HZ?"),
    ("nonsense_name", "1", "unknown setting"),
])
def test_a_bad_setting_gets_one_line_and_the_default(box, name, value, expected):
    process = box.serve(**{"start": None, "fifo": None, "dir": None, name: value})
    [line] = process.log().splitlines()
    assert line.startswith("libprof: ") and f"LIBPROF_{name.upper()}" in line and expected in line
    assert settings_of(box, process) == DEFAULTS


def test_descendants_do_not_repeat_the_complaint(box):
    process = box.run("sh", "-c", "/bin/true; /bin/true", cpu_hz="fast")
    assert process.log().count("LIBPROF_CPU_HZ") == 1


def test_set_replies_with_the_previous_value_and_takes_effect(box):
    process = box.serve()
    for name, value in [("profiles", "heap"), ("heap_rate", "1"), ("max_depth", "1"),
                        ("labels", "build=two words"), ("symbols", "names")]:
        reply = box.ctl(process.pid, "set", name, value)
        assert (reply["previous"], reply["value"]) == (DEFAULTS[name], value)
    box.ctl(process.pid, "start")
    process.ask("keep a 1 10")
    box.ctl(process.pid, "stop")
    [sample] = [s for s in box.profile("heap").samples if s.values["alloc_space"]]
    assert sample.names == ["keep_a", "[truncated]"] and sample.frames[0].line == 0
    assert sample.labels["build"] == "two words" and len(box.files()) == 1
    assert box.ctl(process.pid, "set", "heap_rate", "")["value"] == "512K"


def test_log_off_is_silent(box):
    assert box.run("true", log="off", cpu_hz="bad").log() == ""
    assert len(box.files()) == 3


def test_log_to_a_file(box):
    for _ in range(2):
        assert box.run("true", log="profiler.log").log() == ""
    lines = (box.folder / "profiler.log").read_text().splitlines()
    assert all(line.startswith("libprof: ") for line in lines)
    assert sum("wrote " in line for line in lines) == 2


def test_a_log_that_cannot_be_opened_falls_back_to_stderr(box):
    log = box.run("true", log="/proc/no/such/place").log()
    assert "cannot open the log /proc/no/such/place" in log and "wrote " in log
