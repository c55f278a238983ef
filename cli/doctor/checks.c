#include "cli/doctor/checks.h"

#include "cli/doctor/child.h"
#include "preload/control/quantity.h"
#include "proto/format.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* Each takes over `fact`. */
static struct finding well(char *fact) {
    return (struct finding){.fact = fact};
}

static struct finding unwell(char *fact, const char *effect, const char *remedy) {
    return (struct finding){fact, xstrdup(effect), xstrdup(remedy)};
}

void finding_clear(struct finding *finding) {
    free(finding->fact);
    free(finding->effect);
    free(finding->remedy);
}

static long kernel_setting(const char *path, long if_missing) {
    char line[32];
    FILE *file = fopen(path, "re");
    long value = file && fgets(line, sizeof line, file) ? strtol(line, NULL, 10) : if_missing;
    if (file)
        fclose(file);
    return value;
}

static bool has_proc(void) {
    return access("/proc/self/task", F_OK) == 0;
}

static bool is_dumpable(void) {
    return prctl(PR_GET_DUMPABLE) == 1;
}

static struct finding check_profiling(const struct trial *trial) {
    if (!trial->failure)
        return well(formatted("a test program was profiled by %s", trial->library));
    const char *remedy = "see `ulimit -a`, any seccomp filter, and that $TMPDIR can be written";
    if (strstr(trial->failure, "libprof.so") && !trial->library)
        remedy = "install libprof again, or put libprof.so beside prof";
    return unwell(xstrdup(trial->failure), "prof run gives no profiles", remedy);
}

static struct finding check_preload(const struct trial *trial) {
    char *path = trial_preload_by_name();
    struct finding finding =
        path ? well(formatted("LD_PRELOAD=libprof.so loads %s", path))
             : (struct finding){
                   xstrdup("the loader does not find libprof.so by that name"),
                   xstrdup("LD_PRELOAD=libprof.so is ignored; prof run is not affected"),
                   formatted("install libprof and run `sudo ldconfig`, or use LD_PRELOAD=%s",
                             trial->library)};
    free(path);
    return finding;
}

static struct finding check_fifo(const struct trial *trial) {
    if (trial->fifo)
        return well(
            formatted("made in %.*s", (int)(strrchr(trial->fifo, '/') - trial->fifo), trial->fifo));
    return unwell(xstrdup("no private folder for it could be had"),
                  "programs get no FIFO unless one is named; prof ctl PID is not affected",
                  "set XDG_RUNTIME_DIR to a folder of your own, or name a path in LIBPROF_FIFO");
}

static struct finding check_tick(const struct trial *trial) {
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    long long hz = (SECOND_NS + tick.tv_nsec / 2) / tick.tv_nsec;
    if (trial->has_cpu_timer)
        return well(formatted("%lld Hz, up to which CPU sampling needs no perf events", hz));
    return unwell(formatted("%lld Hz, but a thread could not get a CPU timer", hz),
                  "only perf events can take CPU samples, and they miss time in the kernel",
                  "raise `ulimit -i`, and allow timer_create in any seccomp filter");
}

static struct finding check_perf(const struct trial *trial) {
    if (trial->has_perf_samples)
        return well(xstrdup("CPU sampling can go faster than the tick"));
    const char *effect = "CPU sampling stops at the tick rate: totals stay right, but short runs "
                         "and frames get few samples";
    /* Above 2, Debian's and Ubuntu's kernels keep perf events for root. */
    long paranoia = kernel_setting("/proc/sys/kernel/perf_event_paranoid", 0);
    bool is_paranoid = paranoia > 2 && geteuid() != 0, is_filtered = prctl(PR_GET_SECCOMP) > 0;
    if (is_paranoid)
        return unwell(formatted("denied: kernel.perf_event_paranoid is %ld%s", paranoia,
                                is_filtered ? ", and a seccomp filter is in force" : ""),
                      effect,
                      is_filtered ? "sudo sysctl kernel.perf_event_paranoid=2, and allow "
                                    "perf_event_open in the filter"
                                  : "sudo sysctl kernel.perf_event_paranoid=2");
    if (is_filtered)
        return unwell(xstrdup("denied, and a seccomp filter is in force"), effect,
                      "allow perf_event_open in the filter; for Docker, --cap-add PERFMON");
    return unwell(xstrdup("they gave no sample"), effect,
                  "use a kernel with CONFIG_PERF_EVENTS, and see any SELinux or AppArmor policy");
}

static struct finding check_breakpoints(const struct trial *trial) {
    if (trial->has_timed_calls)
        return well(xstrdup("--scope and --frame can time any function"));
    const char *effect = "--scope labels samples but times no call, and --frame takes only an "
                         "imported function";
    if (!trial->has_perf_samples)
        return unwell(xstrdup("they need perf events"), effect,
                      "mend those, or mark spans with libprof.h");
    return unwell(xstrdup("the debug registers are in use, or this machine has none"), effect,
                  "end any debugger or perf that holds them, or mark spans with libprof.h");
}

static struct finding check_threads(const struct trial *trial) {
    if (trial->sees_blocked_threads)
        return well(xstrdup("the stacks of blocked threads can be read"));
    const char *effect = "in `wall` and `threads`, blocked threads have no stacks";
    long scope = kernel_setting("/proc/sys/kernel/yama/ptrace_scope", 0);
    if (!has_proc())
        return unwell(xstrdup("/proc is not mounted"), effect, "mount -t proc proc /proc");
    if (scope >= 2)
        return unwell(formatted("denied: kernel.yama.ptrace_scope is %ld", scope), effect,
                      scope == 2 ? "sudo sysctl kernel.yama.ptrace_scope=1"
                                 : "set it to 1 in /etc/sysctl.d and reboot; 3 cannot be undone");
    return unwell(xstrdup("the collector may not read the program's memory"), effect,
                  is_dumpable() ? "allow it in any SELinux, AppArmor or sandbox policy"
                                : "make prof's executable, and your program's, readable");
}

static struct finding check_libunwind(const struct trial *trial) {
    if (trial->has_libunwind)
        return well(xstrdup("stacks are whole without frame pointers"));
    return unwell(xstrdup("it cannot be loaded"),
                  "stacks follow frame pointers, which most programs lack, so callers are missing",
                  "sudo apt install libunwind8");
}

static struct finding check_debug_files(const struct trial *trial) {
    if (trial->has_libc_lines)
        return well(xstrdup("libc's inner functions have names and lines"));
    return unwell(xstrdup("none was found for libc"),
                  "its inner functions show as libc.so.6+0x...; your own code needs only -g",
                  "sudo apt install libc6-dbg; for other libraries, their -dbgsym packages");
}

static struct finding check_tool(const char *const *command, const char *benefit,
                                 const char *effect, const char *package) {
    struct child tool;
    child_run(&tool, command, NULL, NULL);
    if (tool.succeeded)
        return well(xstrdup(benefit));
    char *reason = child_line(&tool, "");
    char *fact = tool.is_missing ? formatted("%s is not on PATH", command[0])
                                 : formatted("%s failed: %s", command[0], reason);
    free(reason);
    return (struct finding){
        fact, xstrdup(effect),
        formatted("sudo apt %s %s", tool.is_missing ? "install" : "reinstall", package)};
}

static struct finding check_graphviz(const struct trial *trial) {
    (void)trial;
    return check_tool((const char *[]){"dot", "-Tpng", NULL}, "prof graph can draw",
                      "prof graph writes only .dot files", "graphviz");
}

static struct finding check_objdump(const struct trial *trial) {
    (void)trial;
    return check_tool((const char *[]){"objdump", "--disassemble", "--section=.init", "--",
                                       trial_own_path(), NULL},
                      "prof disasm can show instructions", "prof disasm does not work", "binutils");
}

const struct check check_table[] = {
    {"profiling", "profiling", check_profiling, false},
    {"preload", "preload", check_preload, true},
    {"fifo", "control FIFO", check_fifo, true},
    {"tick_rate", "tick rate", check_tick, true},
    {"perf_events", "perf events", check_perf, true},
    {"breakpoints", "breakpoints", check_breakpoints, true},
    {"thread_dumps", "thread dumps", check_threads, true},
    {"libunwind", "libunwind", check_libunwind, true},
    {"debug_files", "debug files", check_debug_files, true},
    {"graphviz", "Graphviz", check_graphviz, false},
    {"objdump", "objdump", check_objdump, false},
    {0},
};
