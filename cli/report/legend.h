/* What flat and cum mean, in plain words. */
#pragma once

struct legend {
    const char *flat, *cum;
};

/* Gives general wording for a kind or sample type that it does not know. */
struct legend legend_for(const char *kind, const char *sample_type);
