/* Usage: many_calls malloc|lock COUNT
 * Makes that many pairs of calls, 30 frames deep, as any program would. */
#include "tests/bench/deep_stack.h"
#include "tests/stress/cues.h"

#include <pthread.h>
#include <string.h>

DISTINCT static void allocate_often(void *pairs) {
    for (long left = (long)pairs; left > 0; left--)
        allocate_and_free(64);
}

DISTINCT static void lock_often(void *pairs) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (long left = (long)pairs; left > 0; left--) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
}

int main(int count, char **arguments) {
    require(count == 3, "usage");
    call_deep(strcmp(arguments[1], "lock") ? allocate_often : lock_often,
              (void *)strtol(arguments[2], NULL, 10));
    return 0;
}
