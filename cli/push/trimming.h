/* Cuts a recording down to what a store takes. Its totals stay as they are. */
#pragma once

#include "cli/push/ingest.h"
#include "cli/push/series.h"

/* Fills in the upload's bytes. They have the upload's times, only the labels that `series` picks,
 * and no comments, since those quote the command line. If there are too many samples, the lightest
 * become one. */
void trim_for_upload(const struct profile *recorded, struct series *series, struct upload *upload);
