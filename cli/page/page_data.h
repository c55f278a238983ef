/* A window as the JSON that the page reads. web/model/report.js gives its shape. */
#pragma once

#include <stdio.h>

#include "cli/report/window.h"

void page_data_print(FILE *out, const struct window *window);
