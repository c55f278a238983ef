/* A server starts a short thread for each request, in every way there is, and allocates in their
 * key destructors. Timers must not pile up, and the threads' time must not go missing. */
#include "host.h"

#include <semaphore.h>
#include <threads.h>

static pthread_key_t key;
static sem_t ended;

static void on_end(void *unused) {
    void *volatile block = malloc(100000);
    free(block);
    sem_post(&ended);
}

static void *serve(void *leaves_early) {
    pthread_setspecific(key, &key);
    for (int i = 0; i < 4; i++)
        compute();
    if (leaves_early)
        pthread_exit(leaves_early);
    return NULL;
}

static int serve_c11(void *unused) {
    serve(NULL);
    return -7;
}

static int count_timers(void) {
    int count = 0;
    char line[100];
    FILE *timers = fopen("/proc/self/timers", "r");
    while (timers && fgets(line, sizeof line, timers))
        count += !strncmp(line, "ID:", 3);
    if (timers)
        fclose(timers);
    return count;
}

int main(void) {
    CHECK(!pthread_key_create(&key, on_end) && !sem_init(&ended, 0, 0));
    while (!has_used_ms(800)) {
        thrd_t c11;
        int result;
        CHECK(!pthread_detach(start_thread(serve, NULL)));
        CHECK(thrd_create(&c11, serve_c11, NULL) == thrd_success);
        CHECK(join_thread(start_thread(serve, &key)) == &key);
        CHECK(thrd_join(c11, &result) == thrd_success && result == -7);
        for (int i = 0; i < 3; i++)
            CHECK(!sem_wait(&ended));
    }
    CHECK(count_timers() <= 2);
    puts("ok");
    return 0;
}
