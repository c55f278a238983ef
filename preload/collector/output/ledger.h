/* A tree's totals of one kind, as scrapers need them. They subtract one profile from the next and
 * match samples by addresses and labels, so:
 *
 * - A sample is only ever added to. What has no room goes to [lost], and nothing moves.
 * - A binary has one place, however many processes load it and wherever they do: where it was first
 *   seen, or a made-up one if another binary has that. Every executable is linked at the same one.
 * - Code outside any binary gets a made-up address, from its name.
 *
 * One thread at a time. */
#pragma once

#include "proto/profile.h"

enum { LEDGER_MOST_MAPPINGS = 4096, LEDGER_MOST_LOCK_ADDRESSES = 1024 };

/* Takes no new stacks or labels once it holds about `most_bytes`. */
struct ledger *ledger_create(const struct profile *like, size_t most_bytes);
void ledger_destroy(struct ledger *ledger);

/* `news` is what has been counted since the last call. Its inuse columns replace the earlier ones.
 */
void ledger_add(struct ledger *ledger, const struct profile *news);

/* A new profile of the totals, with the header and the executable of `news`, the last one added. */
struct profile *ledger_read(const struct ledger *ledger, const struct profile *news);
