/* Puts records in this process's ring. May be called anywhere; in a signal handler or under one of
 * the host's locks, only with a patience of 0. */
#pragma once

#include "preload/channel/layout.h"
#include "preload/channel/records.h"

/* Where the ring is full, waits until the collector has made no progress for `patience_ns`. After
 * one such wait nobody waits again until the collector moves. `size` is a multiple of 8. */
bool emit(enum record_type type, const void *record, size_t size, uint64_t patience_ns);

void emit_loss(enum loss loss, uint64_t amount);

void emit_forget_parent(void);
