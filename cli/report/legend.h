/* What a report's columns and odd names mean, in plain words. */
#pragma once

struct legend {
    const char *flat, *cum;
};

/* Gives general wording for a kind or sample type that it does not know. */
struct legend legend_for(const char *kind, const char *sample_type);

/* What a frame stands for whose name is not a function's. NULL for any other. */
const char *legend_explain_frame(const char *name);

/* Why a profile of that kind may have no samples. */
const char *legend_explain_emptiness(const char *kind);
