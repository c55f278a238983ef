#include "preload/collector/base/accounts.h"

#include <libiberty/libiberty.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Both files begin their lines alike. */
enum column { COLUMN_NAME = 0, COLUMN_ID = 2, COLUMN_HOME = 5, COLUMN_COUNT };

static char *look_up(const char *path, unsigned id, enum column wanted) {
    char id_text[16], *line = NULL, *found = NULL;
    snprintf(id_text, sizeof id_text, "%u", id);
    FILE *file = fopen(path, "re");
    for (size_t capacity = 0; file && !found && getline(&line, &capacity, file) > 0;) {
        char *rest = line, *columns[COLUMN_COUNT];
        for (enum column column = 0; column < COLUMN_COUNT; column++)
            columns[column] = strsep(&rest, ":\n");
        if (*line != '#' && columns[COLUMN_ID] && columns[wanted] &&
            !strcmp(columns[COLUMN_ID], id_text))
            found = xstrdup(columns[wanted]);
    }
    free(line);
    if (file)
        fclose(file);
    return found ? found : xstrdup("");
}

char *account_user_name(uid_t uid) {
    return look_up("/etc/passwd", uid, COLUMN_NAME);
}

char *account_home(uid_t uid) {
    return look_up("/etc/passwd", uid, COLUMN_HOME);
}

char *account_group_name(gid_t gid) {
    return look_up("/etc/group", gid, COLUMN_NAME);
}
