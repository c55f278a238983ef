/* Linked without libc, so that its references name no symbol version. */
#include <pthread.h>

static pthread_mutex_t mutex;
static pthread_cond_t condition;
int pause = 1; /* Also a function of libc's. */

void *wait_for_gate(void *unused) {
    pthread_mutex_lock(&mutex);
    while (pause)
        pthread_cond_wait(&condition, &mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

void open_gate(void) {
    pthread_mutex_lock(&mutex);
    pause = 0;
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
}
