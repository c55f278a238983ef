/* A judge runs untrusted code in seccomp's strict mode, where only read, write, exit and
 * sigreturn are allowed, and even reading the CPU's clock is fatal. */
#include "filters.h"

int main(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    long rounds = rounds_in_ms(400) / 8;
    void *volatile block = malloc(1000);
    /* The kernel refuses under another filter, such as a container's. */
    if (prctl(PR_GET_SECCOMP) == 0)
        CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
    while (rounds--) {
        pthread_mutex_lock(&lock);
        compute();
        free(block);
        block = malloc(1000);
        pthread_mutex_unlock(&lock);
    }
    free(block);
    return syscall(SYS_exit, write(STDOUT_FILENO, "ok\n", 3) != 3);
}
