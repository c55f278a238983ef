/* The instructions of one mapping's functions, through objdump. Addresses are the file's own. */
#pragma once

#include "cli/report/binary.h"
#include "cli/report/code/listing.h"
#include "preload/symbols/range_index.h"

struct machine_code {
    struct binary binary;
    struct range_index functions;
    struct object *object; /* NULL if the binary's code is missing. */
};

struct machine_code *machine_code_open(const struct profile *profile, uint32_t mapping_id,
                                       const struct words *search_paths);
void machine_code_close(struct machine_code *code); /* Accepts NULL. */

/* Gives the listing a row for each instruction of the function. Complains if objdump fails. */
bool machine_code_list(struct machine_code *code, const struct range *function,
                       struct listing *listing);
