/* The HTML report: one page that holds its own script, style and data, and uses no network. */
#pragma once

#include <stdio.h>

#include "cli/report/window.h"

/* The page opens on the window's first view. Errors in writing are left on the stream. */
void page_write(FILE *out, const struct window *window);
