/* Decides, from the settings and the open windows, what hosts record and how fast. */
#pragma once

#include "preload/collector/hosts/channel.h"
#include "preload/control/kinds.h"

/* Tells every host, if anything has changed. */
void sampling_plan_apply(void);

/* For a channel that has just come. */
void sampling_plan_tell(struct channel *channel);

/* With cpu_hz=auto, the next few samples come fast. */
void sampling_plan_begin_burst(void);
void sampling_plan_count(uint64_t weight_ns);

/* Whether a burst is being used up right now, so that the rings should be read often. */
bool sampling_plan_is_bursting(void);

/* Counting kinds go on once they have been asked for. */
void sampling_plan_start_counting(kind_set kinds);

/* When that was; 0 if not yet. */
int64_t sampling_plan_counting_since_ns(enum source source);

/* Outside a burst, as far as the machine allows. */
int64_t sampling_plan_steady_period_ns(void);

/* Of all samples since the plan last changed; 0 if there are none. */
int64_t sampling_plan_achieved_hz(void);

/* "perf", "posix" or "off". */
const char *sampling_plan_timer(void);

/* Why the user gets less than they asked for, from malloc; or NULL. */
char *sampling_plan_shortfall(void);
