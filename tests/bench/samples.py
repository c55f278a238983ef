"""What a stack walk and a CPU sample cost."""

from dataclasses import replace

from contenders import GPERFTOOLS_CPU, LIBPROF, PERF, PLAIN, PROGRAMS, Contender, run, side_by_side
from figures import figure, heading, percent_more, rotated, row
from harness.profiles import Profile

HZ = 4000
EMPTY_HANDLER = Contender("empty handler", {"LD_PRELOAD": str(PROGRAMS / "floor_signal.so")})
FAST_LIBPROF = LIBPROF.but(LIBPROF.name, LIBPROF_CPU_HZ=str(HZ))
SAMPLERS = [
    EMPTY_HANDLER,
    FAST_LIBPROF,
    # Its usual timer stops at the kernel's tick rate.
    GPERFTOOLS_CPU.but(GPERFTOOLS_CPU.name, CPUPROFILE_FREQUENCY=str(HZ), CPUPROFILE_REALTIME="1"),
    replace(PERF, wrapper=(*PERF.wrapper[:-2], str(HZ), "--")),
]


def walks(rounds):
    without, with_them = ([run(PLAIN, program).figures() for _ in range(max(rounds // 3, 2))]
                          for program in ["walk_cost", "walk_cost_with_frame_pointers"])
    heading("A walk of 30 frames, for each", "Built as usual", "With frame pointers")
    for name in with_them[0]:
        row(name, *(figure([result[name] for result in results], " ns") if name in results[0]
                    else "" for results in [without, with_them]))


def interruptions(contenders):
    with side_by_side(contenders, ["sample_cost"]) as runs:
        cpu = Profile(next(runs[FAST_LIBPROF].box.folder.glob(FAST_LIBPROF.leaves)))
        assert cpu.cum("samples", "frame_1") > 0.8 * HZ * cpu.cum("cpu", "frame_1") / 1e9
        return {contender: ended.figures() for contender, ended in runs.items()}


def samples(rounds):
    sample_us = {contender: [] for contender in SAMPLERS}
    for turn in range(rounds):
        results = interruptions(rotated([PLAIN, *SAMPLERS], turn))
        for contender, times in sample_us.items():
            times.append((results[contender]["lost_ns"] - results[PLAIN]["lost_ns"]) / HZ / 1000)
    heading("A CPU sample at 4 kHz", "Takes", "Over the empty handler")
    for contender, times in sample_us.items():
        ratios = [ours / floor for ours, floor in zip(times, sample_us[EMPTY_HANDLER])]
        row(contender.name, figure(times, " µs"),
            "" if contender is EMPTY_HANDLER else percent_more(ratios))
