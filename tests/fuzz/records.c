/* A hostile host's shared memory, through intake and snapshots, to profiles that can be read.
 *
 * The input is a list of steps: a byte that is a record's type or one of enum step, then a count
 * and that many words. Most words take one byte, so that mutations often hit equal addresses. */
#include "tests/fuzz/fuzzer.h"

#include "preload/collector/hosts/intake.h"
#include "preload/collector/output/profile_builder.h"
#include "proto/pprof_reader.h"
#include "proto/pprof_writer.h"
#include "tests/unit/collector/fake_host.h"

enum step {
    STEP_DRAIN = 64,
    STEP_NEXT_HOST,
    STEP_STRAY_WORD,
    STEP_STRAY_HEAD,
    STEP_STRAY_TAIL,
    STEP_LOSS,
    STEP_OPEN_WINDOW,
    STEP_COUNT,
};

struct input {
    const uint8_t *next, *end;
};

static uint64_t take_byte(struct input *input) {
    return input->next < input->end ? *input->next++ : 0;
}

static uint64_t take_word(struct input *input) {
    uint64_t word = take_byte(input);
    if (word < 0x80)
        return word;
    if (word < 0xff) /* Two small halves, such as a thread and flags. */
        return (word & 0x1f) << 32 | (word >> 5 & 3);
    for (int i = 0; i < 8; i++)
        word = word << 8 | take_byte(input);
    return word;
}

static struct host *take_step(struct host *host, struct input *input) {
    unsigned step = take_byte(input) % STEP_COUNT;
    uint64_t count = take_byte(input) % 64, words[64] = {0};
    for (uint64_t i = 0; i < count; i++)
        words[i] = take_word(input);
    struct ring *ring = &host->slot->ring;
    switch (step) {
    case STEP_DRAIN:
        intake_drain(host, true);
        break;
    case STEP_NEXT_HOST:
        return host->next ? host->next : hosts;
    case STEP_STRAY_WORD:
        ring->words[(host->reader.position + words[0]) % RING_WORDS] ^= words[1];
        break;
    case STEP_STRAY_HEAD:
        ring->head += words[0];
        break;
    case STEP_STRAY_TAIL:
        ring->tail += words[0];
        break;
    case STEP_LOSS:
        host->slot->losses[words[0] % LOSS_COUNT] = words[1];
        break;
    case STEP_OPEN_WINDOW:
        contention_report_open(&host->contention, (int64_t)words[0], tally_exclude_waiting,
                               host->totals);
        break;
    default:
        ring_write(ring, step, words, count * sizeof *words, 0);
    }
    return host;
}

static void check_profile(const struct host *host, const struct tally *tally, enum kind kind) {
    struct snapshot *snapshot = snapshot_take(host, tally, kind);
    if (!table_count(&snapshot->sums)) {
        snapshot_destroy(snapshot);
        return;
    }
    struct profile *built = profile_for_kind(kind);
    profile_add_snapshot(built, snapshot);
    size_t size;
    char *error;
    uint8_t *bytes = pprof_encode(built, &size);
    struct profile *read = pprof_decode(bytes, size, &error);
    REQUIRE(read && read->sample_count == built->sample_count);
    for (size_t i = 0; i < read->sample_count; i++)
        for (size_t column = 0; column < read->sample_type_count; column++)
            REQUIRE(read->samples[i].values[column] >= 0);
    profile_destroy(read);
    free(bytes);
    profile_destroy(built);
    snapshot_destroy(snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct input input = {bytes, bytes + size};
    struct host *current = fake_host_create();
    struct ring *ring = &current->slot->ring;
    ring->head = ring->tail = current->reader.position = RING_WORDS - take_byte(&input);
    while (input.next < input.end)
        current = take_step(current, &input);
    FOR_EACH_HOST(host) {
        REQUIRE(intake_drain(host, true));
        struct tally *tally = host->totals->next ? host->totals->next : host->totals;
        contention_report_open(&host->contention, 1000, tally_add_waiting, tally);
        for (enum kind kind = 0; kind < KIND_COUNT; kind++)
            if (kind != KIND_TRACE) /* The saved scopes have those. */
                check_profile(host, tally, kind);
    }
    fake_hosts_destroy();
    return 0;
}
