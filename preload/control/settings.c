#include "preload/control/settings.h"

#include "preload/control/function_list.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define FIELD(member) \
    .offset = offsetof(struct settings, member), .size = sizeof((struct settings *)0)->member
#define WORDS(...) .words = ((const struct setting_word[]){__VA_ARGS__, {NULL, 0}})
#define TIME_FROM(least_ns) \
    .quantity = QUANTITY_NANOSECONDS, .least = (least_ns), .most = SECOND_NS * 3600 * 24 * 3650

const struct setting setting_table[] = {
    {"profiles", "cpu,heap,mutex", "kinds separated by commas, or all",
     "Kinds that a window records", .type = SETTING_KINDS, FIELD(profiles)},
    {"start", "now", "now, manual or a time such as 30s", "When the first window opens",
     .fixed_at_load = true, FIELD(start_ns), TIME_FROM(1),
     WORDS({"now", START_NOW}, {"manual", START_MANUAL}, {"0", START_NOW}, {"0s", START_NOW})},
    {"duration", "none", "a time such as 30s, or none", "Close the first window after this long",
     .fixed_at_load = true, FIELD(duration_ns), TIME_FROM(1), WORDS({"none", 0}, {"0", 0})},
    {"interval", "none", "a time of 10ms or more, or none",
     "Write the window and open the next, this often", FIELD(interval_ns),
     TIME_FROM(10 * MILLISECOND_NS), WORDS({"none", 0}, {"off", 0}, {"0", 0})},
    {"keep", "all", "a number from 1, or all", "How many interval windows stay on disk",
     FIELD(keep), .least = 1, .most = INT32_MAX, WORDS({"all", 0})},
    {"dir", "", "a folder", "Output folder (default: a new one in libprof.out)",
     .fixed_at_load = true, .type = SETTING_TEXT, FIELD(dir)},
    {"fifo", "", "a path, or off", "Control FIFO (default: PID.fifo in a private folder)",
     .fixed_at_load = true, .type = SETTING_TEXT, FIELD(fifo), WORDS({"off", 0})},
    {"cpu_hz", "auto", "auto, or a number from 0 to 20000", "Samples per CPU-second per thread",
     FIELD(cpu_hz), .most = 20000, WORDS({"auto", CPU_HZ_AUTO}, {"off", 0})},
    {"cpu_timer", "auto", "auto, posix or perf", "Where CPU samples come from", FIELD(cpu_timer),
     WORDS({"auto", CPU_TIMER_AUTO}, {"posix", CPU_TIMER_POSIX}, {"perf", CPU_TIMER_PERF})},
    {"wall_hz", "auto", "auto, or a number from 1 to 1000",
     "How often a second threads off the CPU are looked at", FIELD(wall_hz), .least = 1,
     .most = 1000, WORDS({"auto", WALL_HZ_AUTO})},
    {"heap_rate", "512K", "a size from 0 to 16G, such as 64K",
     "Mean bytes between heap samples; 1 is exact", FIELD(heap_rate), .quantity = QUANTITY_BYTES,
     .most = INT64_C(16) << 30, WORDS({"off", 0})},
    {"heap_growth", "none", "a size from 1K, such as 100M, or none",
     "Write a heap dump each time live bytes grow by this much", FIELD(heap_growth),
     .quantity = QUANTITY_BYTES, .least = 1 << 10, .most = INT64_C(1) << 50,
     WORDS({"none", 0}, {"off", 0}, {"0", 0})},
    {"mutex_fraction", "1", "a number from 0 to 1000000", "Keep 1 in N waits for a mutex",
     FIELD(mutex_fraction), .most = 1000000, WORDS({"off", 0})},
    {"block_rate", "10us", "a time with its unit, such as 10us; or 0",
     "Waits this long are all kept, shorter ones in proportion", FIELD(block_rate_ns), TIME_FROM(0),
     .needs_unit = true, WORDS({"off", 0})},
    {"max_depth", "256", "a number from 1 to 4096", "Frames per stack", FIELD(max_depth),
     .least = 1, .most = MOST_FRAMES},
    {"children", "on", "on or off", "Profile forked and executed descendants",
     .fixed_at_load = true, FIELD(children),
     WORDS({"on", 1}, {"off", 0}, {"1", 1}, {"0", 0}, {"true", 1}, {"false", 0}, {"yes", 1},
           {"no", 0})},
    {"only", "all", "globs separated by commas", "Profile only programs of these names",
     .fixed_at_load = true, .type = SETTING_TEXT, FIELD(only), WORDS({"all", 0})},
    {"labels", "none", "key=value pairs separated by commas", "Labels on every sample",
     .type = SETTING_LABELS, FIELD(labels)},
    {"symbols", "full", "full, names or none", "How much is said about each address",
     FIELD(symbols),
     WORDS({"full", SYMBOLS_FULL}, {"names", SYMBOLS_NAMES}, {"none", SYMBOLS_NONE})},
    {"trace_limit", "32M", "a size from 64K to 1G, such as 100M",
     "A trace stops when its file is this large", FIELD(trace_limit), .quantity = QUANTITY_BYTES,
     .least = 64 << 10, .most = 1 << 30},
    {"frame", "none", "a function, or none", "Each call of this function begins a frame",
     .type = SETTING_FUNCTIONS, FIELD(frame), .most = 1},
    {"scope", "none", "functions separated by commas, or none",
     "Each call of these functions is a scope", .type = SETTING_FUNCTIONS, FIELD(scope),
     .most = MOST_LISTED_FUNCTIONS},
    {"requests", "off", "off, http or socket", "Make a scope of each request that is served",
     FIELD(requests),
     WORDS({"off", REQUESTS_OFF}, {"http", REQUESTS_HTTP}, {"socket", REQUESTS_SOCKET})},
    {"slow", "none", "a time with its unit, such as 20ms; or none",
     "Keep detail only for spans this long or longer", FIELD(slow_ns), TIME_FROM(1),
     .needs_unit = true, WORDS({"none", 0}, {"off", 0}, {"0", 0})},
    {"log", "stderr", "stderr, off or a file", "Where libprof's messages go", .fixed_at_load = true,
     .type = SETTING_TEXT, FIELD(log), WORDS({"stderr", 0}, {"off", 0})},
    {0},
};

const char *setting_variable(const struct setting *setting, char name[SETTING_VARIABLE_SIZE]) {
    snprintf(name, SETTING_VARIABLE_SIZE, SETTING_PREFIX "%s", setting->name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return name;
}

const struct setting *setting_find(const char *name, struct problem *problem) {
    bool is_variable = !strncasecmp(name, SETTING_PREFIX, strlen(SETTING_PREFIX));
    char plain[SETTING_VARIABLE_SIZE];
    snprintf(plain, sizeof plain, "%s", name + (is_variable ? strlen(SETTING_PREFIX) : 0));
    for (char *dash; (dash = strchr(plain, '-'));)
        *dash = '_';

    for (const struct setting *setting = setting_table; setting->name; setting++)
        if (!strcasecmp(plain, setting->name))
            return setting;

    struct suggestion suggestion = {.typed = plain};
    const struct setting *nearest = NULL;
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        suggestion_offer(&suggestion, setting->name);
        if (suggestion.nearest == setting->name)
            nearest = setting;
    }
    if (nearest)
        refuse(problem, "unknown setting '%.60s'; did you mean %s?", name,
               is_variable ? setting_variable(nearest, plain) : nearest->name);
    else
        refuse(problem, "unknown setting '%.60s'; `prof run --help` lists them", name);
    return NULL;
}

static const struct setting_word *find_word(const struct setting *setting, const char *text) {
    for (const struct setting_word *word = setting->words; word && word->word; word++)
        if (!strcasecmp(text, word->word))
            return word;
    return NULL;
}

static bool in_range(const struct setting *setting, int64_t value) {
    return setting->most && value >= setting->least && value <= setting->most;
}

static bool assign_number(const struct setting *setting, int64_t *field, const char *text,
                          struct problem *problem) {
    const struct setting_word *word = find_word(setting, text);
    int64_t value;
    if (word)
        value = word->value;
    else if (!quantity_parse(setting->quantity, text, &value) || !in_range(setting, value) ||
             (setting->needs_unit && value && !text[strspn(text, "0123456789.")]))
        return refuse(problem, "expected %s", setting->allowed);
    *field = value;
    return true;
}

static bool assign_text(const struct setting *setting, char *field, const char *text,
                        struct problem *problem) {
    const struct setting_word *word = find_word(setting, text);
    if (strlen(text) >= setting->size)
        return refuse(problem, "at most %zu bytes are allowed", setting->size - 1);
    snprintf(field, setting->size, "%s", word ? word->word : text);
    return true;
}

bool setting_assign(const struct setting *setting, struct settings *settings, const char *text,
                    struct problem *problem) {
    static const char blanks[] = " \t\r\n";
    void *field = (char *)settings + setting->offset;
    bool is_chosen = text[strspn(text, blanks)];
    if (!is_chosen)
        text = setting->default_text;
    if (setting->type == SETTING_TEXT)
        return assign_text(setting, field, text, problem);

    /* Files of variables often leave a space or a carriage return behind a value. */
    text += strspn(text, blanks);
    size_t length = strlen(text);
    while (length && strchr(blanks, text[length - 1]))
        length--;
    char value[LABELS_TEXT_SIZE];
    if (length >= sizeof value)
        return refuse(problem, "at most %zu bytes are allowed", sizeof value - 1);
    snprintf(value, sizeof value, "%.*s", (int)length, text);
    if (setting->type == SETTING_NUMBER)
        return assign_number(setting, field, value, problem);
    if (setting->type == SETTING_KINDS) {
        bool is_taken = kinds_parse(value, field, problem);
        settings->profiles_are_chosen = is_taken ? is_chosen : settings->profiles_are_chosen;
        return is_taken;
    }
    text = strcasecmp(value, "none") ? value : "";
    if (setting->type == SETTING_FUNCTIONS) {
        struct function_list functions;
        text = strcasecmp(text, "off") ? text : "";
        return function_list_parse(text, setting->most, &functions, problem) &&
               assign_text(setting, field, text, problem);
    }
    struct labels labels;
    return labels_parse(text, &labels, problem) && assign_text(setting, field, text, problem);
}

const char *setting_format(const struct setting *setting, const struct settings *settings,
                           char text[SETTING_TEXT_SIZE]) {
    const void *field = (const char *)settings + setting->offset;
    if (setting->type == SETTING_KINDS)
        return kinds_format(*(const kind_set *)field, text);
    if (setting->type != SETTING_NUMBER) {
        const char *value = field;
        snprintf(text, SETTING_TEXT_SIZE, "%s", *value ? value : setting->default_text);
        return text;
    }
    int64_t value = *(const int64_t *)field;
    if (in_range(setting, value))
        return quantity_format(setting->quantity, value, text);
    const struct setting_word *word = setting->words;
    while (word->value != value)
        word++;
    snprintf(text, SETTING_TEXT_SIZE, "%s", word->word);
    return text;
}

bool settings_claim(const char *environment_entry) {
    return !strncmp(environment_entry, SETTING_PREFIX, strlen(SETTING_PREFIX)) &&
           strchr(environment_entry, '=') &&
           strncmp(environment_entry, TREE_VARIABLE "=", strlen(TREE_VARIABLE "=")) != 0;
}

static void load_entry(struct settings *settings, const char *entry,
                       void (*complain)(const char *line)) {
    const char *value = strchr(entry, '=') + 1;
    char name[SETTING_VARIABLE_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)(value - 1 - entry), entry);
    struct problem problem, line;
    const struct setting *setting = setting_find(name, &problem);
    if ((setting && setting_assign(setting, settings, value, &problem)) || !complain)
        return;
    if (setting)
        refuse(&line, "%s=%.60s: %s (using %s)", name, value, problem.text,
               *setting->default_text ? setting->default_text : "the default");
    complain(setting ? line.text : problem.text);
}

void settings_load(struct settings *settings, char *const *environment,
                   void (*complain)(const char *line)) {
    struct problem unused;
    for (const struct setting *setting = setting_table; setting->name; setting++)
        setting_assign(setting, settings, "", &unused);
    for (; *environment; environment++)
        if (settings_claim(*environment))
            load_entry(settings, *environment, complain);
}

bool settings_select_program(const struct settings *settings, const char *name) {
    if (!strcmp(settings->only, "all"))
        return true;
    char globs[sizeof settings->only], *rest = memcpy(globs, settings->only, sizeof globs);
    while (rest) {
        const char *glob = strsep(&rest, ",");
        if (!fnmatch(glob + strspn(glob, " "), name, 0))
            return true;
    }
    return false;
}
