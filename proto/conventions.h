/* Texts in libprof's profiles that their writers and their readers must agree on. */
#pragma once

/* How comments begin. */
#define COMMENT_COMMAND "command: "
#define COMMENT_NOTE "note: "
#define COMMENT_WINDOW "window: "

/* Stands for every name that a full table had no room for. */
#define OTHER_NAME "[other]"
