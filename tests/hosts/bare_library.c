/* Linked without libc, so that its references name no symbol version. */
#include <pthread.h>

static pthread_mutex_t mutex;
static pthread_cond_t condition;
static int is_open;

void *wait_for_gate(void *unused) {
    pthread_mutex_lock(&mutex);
    while (!is_open)
        pthread_cond_wait(&condition, &mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

void open_gate(void) {
    pthread_mutex_lock(&mutex);
    is_open = 1;
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
}
