/* The table of settings, from which the environment, `set`, `get`, prof's flags and help all come.
 * Allocates nothing; may be called anywhere but in a signal handler, a host's start-up included. */
#pragma once

#include "preload/control/kinds.h"
#include "preload/control/labels.h"
#include "preload/control/quantity.h"

#include <limits.h>

#define SETTING_PREFIX "LIBPROF_"

/* Not a setting: how a host tells its descendants where the collector is. */
#define TREE_VARIABLE SETTING_PREFIX "TREE"

enum { START_NOW = 0, START_MANUAL = -1, CPU_HZ_AUTO = -1, WALL_HZ_AUTO = -1, MOST_FRAMES = 4096 };
enum cpu_timer { CPU_TIMER_AUTO, CPU_TIMER_POSIX, CPU_TIMER_PERF };
enum symbol_detail { SYMBOLS_NONE, SYMBOLS_NAMES, SYMBOLS_FULL };
enum request_mode { REQUESTS_OFF, REQUESTS_HTTP, REQUESTS_SOCKET };
enum { SETTING_TEXT_SIZE = PATH_MAX };

struct settings {
    kind_set profiles;
    bool profiles_are_chosen;                         /* If not, spans add wall. */
    int64_t start_ns, duration_ns, interval_ns, keep; /* 0: now, none, none, all. */
    int64_t cpu_hz, cpu_timer, wall_hz, heap_rate, heap_growth, mutex_fraction, block_rate_ns;
    int64_t max_depth, children, symbols, requests, slow_ns, trace_limit;
    char labels[LABELS_TEXT_SIZE], only[LABELS_TEXT_SIZE];
    char frame[LABELS_TEXT_SIZE], scope[LABELS_TEXT_SIZE]; /* For function_list_parse. */
    char dir[PATH_MAX], fifo[PATH_MAX], log[PATH_MAX];     /* "" is the default. */
};

struct setting_word {
    const char *word;
    int64_t value;
};

struct setting {
    const char *name, *default_text, *allowed, *help;
    bool fixed_at_load;

    /* How the value is stored and parsed; of use to settings.c alone. */
    enum { SETTING_NUMBER, SETTING_KINDS, SETTING_LABELS, SETTING_FUNCTIONS, SETTING_TEXT } type;
    size_t offset, size;
    enum quantity quantity;
    bool needs_unit;     /* Nobody would expect a bare number to be seconds. */
    int64_t least, most; /* Both 0: only the words are allowed. */
    const struct setting_word *words;
};

extern const struct setting setting_table[]; /* Ends with an entry that has no name. */

/* Takes any of a name's spellings: cpu_hz, CPU_HZ, LIBPROF_CPU_HZ, cpu-hz. */
const struct setting *setting_find(const char *name, struct problem *problem);

/* "" means the default. A refused value changes nothing. */
bool setting_assign(const struct setting *setting, struct settings *settings, const char *text,
                    struct problem *problem);

const char *setting_format(const struct setting *setting, const struct settings *settings,
                           char text[SETTING_TEXT_SIZE]);

enum { SETTING_VARIABLE_SIZE = 64 };
const char *setting_variable(const struct setting *setting, char name[SETTING_VARIABLE_SIZE]);

/* Whether NAME=VALUE from an environment is meant as a setting, rightly spelled or not. */
bool settings_claim(const char *environment_entry);

/* The defaults, then the environment. `complain`, unless NULL, gets one line per refused entry. */
void settings_load(struct settings *settings, char *const *environment,
                   void (*complain)(const char *line));

/* Whether the `only` setting lets a program of this name be profiled. */
bool settings_select_program(const struct settings *settings, const char *name);
