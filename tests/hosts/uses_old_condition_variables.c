/* A binary from before 2003 binds the old pthread_cond_* functions, whose variable is one
 * pointer. A hook that passed it to the new ones would overwrite its neighbours. */
#include "host.h"

__asm__(".symver pthread_cond_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_signal, pthread_cond_signal@GLIBC_2.2.5");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static union {
    pthread_cond_t variable;
    void *words[6];
} changed;
static void *turn;
static int done;

static void *play(void *side) {
    const struct timespec deadline = {time(NULL) + 60, 0};
    pthread_mutex_lock(&lock);
    while (!done) {
        while (turn != side)
            CHECK(!(side ? pthread_cond_wait(&changed.variable, &lock)
                         : pthread_cond_timedwait(&changed.variable, &lock, &deadline)));
        churn_for_ms(1);
        turn = side ? NULL : &turn;
        done = has_used_ms(500);
        pthread_cond_signal(&changed.variable);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(void) {
    pthread_t other = start_thread(play, &turn);
    play(NULL);
    join_thread(other);
    for (int i = 1; i < 6; i++)
        CHECK(!changed.words[i]);
    puts("ok");
    return 0;
}
