/* Symbolizing and writing take long, so they have a thread of their own, and rings are read
 * meanwhile. These calls are for the main thread. Batches are done in order. */
#pragma once

#include "preload/collector/output/batch.h"

bool writer_start(void);

void writer_submit(struct batch *batch);
void writer_submit_trace_part(struct trace_part *part);

/* Answers for the batches that are done. */
void writer_collect(void);

/* Reads the symbols of one sampled binary ahead of need, if there is nothing else to do. */
void writer_prepare_symbols(void);

bool writer_is_idle(void);

/* Whether so many interval windows are unwritten that no more should be closed. */
bool writer_is_behind(void);

/* Whether so many commands wait for their files that no more should be read. */
bool writer_is_swamped(void);

/* Since the last call. True when idle. */
bool writer_has_progressed(void);
