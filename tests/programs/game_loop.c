/* Usage: game_loop FRAMES [confined|stepped]
 * A 120 Hz loop that knows nothing of libprof. Frame 30 computes too long and frame 50 blocks.
 * Prints the times just before and just inside each call of update_world and of screen_present.
 * stepped: does all that once for each line of its input. confined: the same, without mprotect. */
#include "tests/hosts/filters.h"
#include "tests/programs/clocks.h"
#include "tests/programs/screen.h"

#include <inttypes.h>
#include <poll.h>

enum { MOST_FRAMES = 200, COMPUTING_FRAME = 30, BLOCKING_FRAME = 50, SPIKE_MS = 150 };

struct bracket {
    int64_t before_ns, inside_ns;
};

static struct bracket updates[MOST_FRAMES], presents[MOST_FRAMES];

DISTINCT static void move_things(void) {
    spin_for(2 * MILLISECOND);
}

DISTINCT static void find_paths(void) {
    spin_for(SPIKE_MS * MILLISECOND);
}

DISTINCT static void load_texture(void) {
    poll(NULL, 0, SPIKE_MS);
}

DISTINCT static void await_vsync(int64_t time_ns) {
    struct timespec time = {time_ns / (1000 * MILLISECOND), time_ns % (1000 * MILLISECOND)};
    CHECK(!clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL));
}

DISTINCT static int64_t update_world(int frame) {
    int64_t entered_ns = wall_ns();
    move_things();
    if (frame == COMPUTING_FRAME)
        find_paths();
    if (frame == BLOCKING_FRAME)
        load_texture();
    return entered_ns;
}

__attribute__((target("avx"))) DISTINCT static void blend(void) {
    screen_blend((four_doubles){1, 2, 3, 4});
}

static void print(const char *name, const struct bracket *brackets, int count, const char *after) {
    printf("\"%s\": [", name);
    for (int i = 0; i < count; i++)
        printf("%s[%" PRId64 ", %" PRId64 "]", i ? ", " : "", brackets[i].before_ns,
               brackets[i].inside_ns);
    printf("]%s", after);
}

static void play(int count) {
    for (int i = 0; i < count; i++) {
        presents[i].before_ns = wall_ns();
        presents[i].inside_ns = screen_present(SCREEN_ARGUMENTS);
        if (__builtin_cpu_supports("avx"))
            blend();
        updates[i].before_ns = wall_ns();
        updates[i].inside_ns = update_world(i + 1);
        await_vsync(presents[i].before_ns + 1000 * MILLISECOND / 120);
    }
#ifdef COMPARES_POINTERS
    CHECK(screen_address_of_present() == (void *)screen_present);
    void *volatile clock_address = (void *)clock_gettime;
    CHECK(clock_address);
#endif
    printf("{");
    print("update_world", updates, count, ", ");
    print("screen_present", presents, count, "}\n");
    fflush(stdout);
}

int main(int count, char **arguments) {
    int frames = count > 1 ? (int)strtol(arguments[1], NULL, 10) : 0;
    CHECK(frames > 0 && frames <= MOST_FRAMES);
    if (count == 2) {
        play(frames);
        return 0;
    }
    struct sock_filter rules[] = {LOAD_CALL, ON(mprotect, KILL_PROCESS), OTHERWISE(ALLOW)};
    if (!strcmp(arguments[2], "confined"))
        INSTALL(rules, 0);
    for (char line[16]; read(STDIN_FILENO, line, sizeof line) > 0;)
        play(frames);
    return 0;
}
