/* A host with a wild pointer: writes over the memory that it shares with the collector.
 *
 *     scribble SEED
 */
#include "tests/programs/clocks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 15, HEAD_WORDS = 4096 };

static uint64_t *shared;
static size_t shared_words;

static void find_shared_memory(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512], *end; maps && fgets(line, sizeof line, maps);) {
        if (!strstr(line, "libprof-channel"))
            continue;
        uint64_t *start = (uint64_t *)strtoull(line, &end, 16);
        shared = shared ? shared : start;
        shared_words = (uint64_t *)strtoull(end + 1, NULL, 16) - shared;
    }
    if (!shared)
        exit(1);
    fclose(maps);
}

static uint64_t garbage(void) {
    uint64_t word = (uint64_t)mrand48() << 32 ^ (uint64_t)lrand48();
    return lrand48() % 4 ? word >> lrand48() % 64 : -(word % 2);
}

int main(int count, char **arguments) {
    long seed = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    srand48(seed);
    find_shared_memory();
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 1; i <= 200; i++) {
            void *volatile block = malloc(i << 12);
            free(block);
        }
        /* Odd seeds spare the head, so that the damaged records are read. */
        for (size_t i = seed % 2 ? HEAD_WORDS : 0; i < shared_words; i += 1 + lrand48() % 40)
            shared[i] = garbage();
        spin_for(MILLISECOND);
        sleep_ms(5);
    }
    puts("ok");
    return 0;
}
