/* An environment, one entry a line. Whatever it sets must read back as the same. */
#include "tests/fuzz/fuzzer.h"

#include "preload/control/settings.h"

#include <libiberty/libiberty.h>
#include <string.h>

enum { MOST_ENTRIES = 32 };

static void complain(const char *line) {
    REQUIRE(*line);
}

static void check_round_trip(const struct setting *setting, struct settings *settings) {
    char shown[SETTING_TEXT_SIZE], shown_again[SETTING_TEXT_SIZE];
    struct problem problem;
    setting_format(setting, settings, shown);
    REQUIRE(setting_assign(setting, settings, shown, &problem));
    REQUIRE(!strcmp(shown, setting_format(setting, settings, shown_again)));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *text = xmemdup(bytes, size, size + 1), *rest = text;
    char *environment[MOST_ENTRIES + 1] = {0};
    for (size_t i = 0; i < MOST_ENTRIES; i++)
        environment[i] = strsep(&rest, "\n");
    struct settings settings;
    settings_load(&settings, environment, complain);
    REQUIRE(settings.profiles && settings.max_depth >= 1 && settings.max_depth <= MOST_FRAMES);
    for (const struct setting *setting = setting_table; setting->name; setting++)
        check_round_trip(setting, &settings);
    settings_select_program(&settings, "app");
    free(text);
    return 0;
}
