/* A profile may ask, by its drop_frames and keep_frames, that some functions not be shown. */
#pragma once

#include "proto/profile.h"

/* Removes those functions, and all that they called, from every stack, by pprof's rules. */
void dropped_frames_remove(struct profile *profile);
