#include "preload/collector/output/ledger.h"

#include "preload/collector/base/table.h"
#include "preload/collector/code/stack.h"
#include "proto/conventions.h"
#include "proto/profile_copy.h"
#include "proto/profile_merge.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

/* Made-up addresses lie above all real ones, in a slot for each mapping. Slot 0 is for no mapping.
 */
#define MADE_UP_START (UINT64_C(1) << PLACE_ADDRESS_BITS)
#define SLOT_BYTES (UINT64_C(1) << 40)

enum { PAGE_BYTES = 4096, ENTRY_BYTES = 128 /* A rough mean, with the indexes. */ };

struct placed {
    uint64_t address;
    uint32_t location_id;
};

struct ledger {
    struct profile *totals;
    struct table locations;
    size_t bytes, most_bytes, counted_strings, lock_addresses;
    bool has_overflowed;
};

/* What each id of `news` has become; 0 if it has not been looked at, or has no room. */
struct entry {
    struct ledger *ledger;
    const struct profile *news;
    uint32_t *mapping_ids, *location_ids;
};

struct ledger *ledger_create(const struct profile *like, size_t most_bytes) {
    struct ledger ledger = {profile_create_like(like), TABLE_OF(struct placed, address),
                            .most_bytes = most_bytes};
    return XDUP(struct ledger, &ledger);
}

void ledger_destroy(struct ledger *ledger) {
    profile_destroy(ledger->totals);
    table_clear(&ledger->locations);
    free(ledger);
}

static bool has_room(struct ledger *ledger) {
    while (ledger->counted_strings < ledger->totals->string_count)
        ledger->bytes += ENTRY_BYTES + strlen(ledger->totals->strings[ledger->counted_strings++]);
    return ledger->bytes < ledger->most_bytes;
}

/* By pprof's rule, so that no reader takes two of the ledger's mappings for one. */
static uint32_t find_mapping(const struct profile *totals, const struct profile *news,
                             const struct profile_mapping *wanted) {
    profile_string name = profile_find_string(
        totals, news->strings[wanted->build_id ? wanted->build_id : wanted->filename]);
    for (uint32_t i = 0; i < totals->mapping_count; i++) {
        const struct profile_mapping *mapping = &totals->mappings[i];
        if ((mapping->build_id ? mapping->build_id : mapping->filename) == name &&
            mapping->file_offset == wanted->file_offset &&
            howmany(mapping->limit - mapping->start, PAGE_BYTES) ==
                howmany(wanted->limit - wanted->start, PAGE_BYTES))
            return i + 1;
    }
    return 0;
}

static bool is_free(const struct profile *totals, const struct profile_mapping *wanted) {
    for (size_t i = 0; i < totals->mapping_count; i++)
        if (wanted->start < totals->mappings[i].limit && totals->mappings[i].start < wanted->limit)
            return false;
    return wanted->limit <= MADE_UP_START;
}

static uint32_t place_mapping(struct entry *entry, uint32_t id) {
    struct profile *totals = entry->ledger->totals;
    struct profile_mapping mapping = entry->news->mappings[id - 1];
    uint32_t *placed = &entry->mapping_ids[id];
    if (*placed || (*placed = find_mapping(totals, entry->news, &mapping)))
        return *placed;
    if (totals->mapping_count == LEDGER_MOST_MAPPINGS || !has_room(entry->ledger))
        return 0;
    if (!is_free(totals, &mapping)) {
        uint64_t size = mapping.limit - mapping.start;
        mapping.start =
            MADE_UP_START + (totals->mapping_count + 1) * SLOT_BYTES + mapping.start % PAGE_BYTES;
        mapping.limit = mapping.start + size;
    }
    return *placed = profile_copy_mapping(totals, entry->news, mapping);
}

static uint64_t address_from_names(const struct profile *news,
                                   const struct profile_location *location) {
    const char *name = "";
    uint64_t hash = 0;
    for (uint32_t i = 0; i < location->line_count; i++) {
        name = news->strings[news->functions[location->lines[i].function_id - 1].name];
        hash = XXH3_64bits_withSeed(name, strlen(name), hash + location->lines[i].line);
    }
    for (enum stand_in stand_in = STAND_IN_NONE + 1; stand_in < STAND_IN_COUNT; stand_in++)
        if (!strcmp(name, stand_in_name(stand_in)))
            return stand_in;
    return MADE_UP_START + hash % SLOT_BYTES;
}

/* An address keeps the names that it came with, so that it is never in the profile twice. */
static uint32_t place_location(struct entry *entry, uint32_t id) {
    struct ledger *ledger = entry->ledger;
    struct profile_location location = entry->news->locations[id - 1];
    if (location.mapping_id) {
        const struct profile_mapping *seen = &entry->news->mappings[location.mapping_id - 1];
        if (!(location.mapping_id = place_mapping(entry, location.mapping_id)))
            return 0;
        struct profile_mapping *placed = &ledger->totals->mappings[location.mapping_id - 1];
        location.address += placed->start - seen->start;
        placed->has_functions |= seen->has_functions;
        placed->has_filenames |= seen->has_filenames;
        placed->has_line_numbers |= seen->has_line_numbers;
        placed->has_inline_frames |= seen->has_inline_frames;
    } else {
        location.address = address_from_names(entry->news, &location);
    }
    struct placed *known = table_find(&ledger->locations, &location.address);
    if (known || !has_room(ledger))
        return known ? known->location_id : 0;
    ledger->bytes += (size_t)ENTRY_BYTES * (1 + location.line_count);
    known = table_add(&ledger->locations, &location.address, NULL);
    return known->location_id = profile_copy_location(ledger->totals, entry->news, location);
}

static profile_string place_string(struct ledger *ledger, const char *text) {
    return has_room(ledger) ? profile_add_string(ledger->totals, text)
                            : profile_find_string(ledger->totals, text);
}

/* Totals have only text labels. A lock without a symbol is named by its address, of which each
 * process brings new ones; those must not use up the room for stacks. */
static bool place_label(struct entry *entry, struct profile_label from,
                        struct profile_label *label) {
    struct ledger *ledger = entry->ledger;
    const char *key = entry->news->strings[from.key], *text = entry->news->strings[from.text];
    if (!strcmp(key, "lock") && !strncmp(text, "0x", 2) &&
        !profile_find_string(ledger->totals, text) &&
        ledger->lock_addresses++ >= LEDGER_MOST_LOCK_ADDRESSES)
        text = OTHER_NAME;
    *label = (struct profile_label){place_string(ledger, key), .text = place_string(ledger, text)};
    return label->key && label->text;
}

static void add_sample(struct entry *entry, const struct profile_sample *from) {
    struct ledger *ledger = entry->ledger;
    uint32_t *stack = XNEWVEC(uint32_t, from->location_count);
    struct profile_label *labels = XNEWVEC(struct profile_label, from->label_count);
    struct profile_sample sample = {from->location_count, from->label_count, stack, labels,
                                    from->values};
    bool fits = true;
    for (uint32_t i = 0; i < from->location_count && fits; i++) {
        uint32_t *placed = &entry->location_ids[from->location_ids[i]];
        if (!*placed)
            *placed = place_location(entry, from->location_ids[i]);
        stack[i] = *placed;
        fits = *placed != 0;
    }
    for (uint32_t i = 0; i < from->label_count && fits; i++)
        fits = place_label(entry, from->labels[i], &labels[i]);
    if (fits && !profile_has_sample(ledger->totals, &sample) && (fits = has_room(ledger)))
        ledger->bytes += ENTRY_BYTES + sample.location_count * sizeof *stack +
                         sample.label_count * sizeof *labels;
    if (fits)
        profile_add_sample(ledger->totals, &sample);
    else
        profile_add_stand_in(ledger->totals, stand_in_name(STAND_IN_LOST), STAND_IN_LOST,
                             from->values);
    ledger->has_overflowed |= !fits;
    free(stack);
    free(labels);
}

static void forget_inuse(struct profile *totals) {
    for (size_t column = 0; column < totals->sample_type_count; column++)
        if (!strncmp(totals->strings[totals->sample_types[column].type], "inuse_", 6))
            for (size_t i = 0; i < totals->sample_count; i++)
                totals->samples[i].values[column] = 0;
}

void ledger_add(struct ledger *ledger, const struct profile *news) {
    struct entry entry = {ledger, news, XCNEWVEC(uint32_t, news->mapping_count + 1),
                          XCNEWVEC(uint32_t, news->location_count + 1)};
    forget_inuse(ledger->totals);
    if (news->mapping_count)
        place_mapping(&entry, 1);
    for (size_t i = 0; i < news->sample_count; i++)
        add_sample(&entry, &news->samples[i]);
    free(entry.mapping_ids);
    free(entry.location_ids);
}

static bool has_value(struct profile_sample *sample, void *profile) {
    int64_t any = 0;
    for (size_t i = 0; i < ((struct profile *)profile)->sample_type_count; i++)
        any |= sample->values[i];
    return any != 0;
}

struct profile *ledger_read(const struct ledger *ledger, const struct profile *news) {
    const struct profile *totals = ledger->totals;
    struct profile *profile = profile_create_like(news);
    uint32_t executable = news->mapping_count ? find_mapping(totals, news, news->mappings) : 0;
    if (executable) /* pprof takes the first mapping for it. */
        profile_copy_mapping(profile, totals, totals->mappings[executable - 1]);
    profile_merge(profile, totals, &(char *){NULL});
    profile_keep_samples(profile, has_value, profile);
    profile->period = news->period;
    for (size_t i = 0; i < news->comment_count; i++)
        profile_add_comment(profile, news->strings[news->comments[i]]);
    if (ledger->has_overflowed)
        profile_add_comment(profile,
                            COMMENT_NOTE "the tree's totals are full, so new stacks show as "
                                         "[lost]; a window, or one process's totals, has them");
    return profile;
}
