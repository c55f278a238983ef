/* Its library's references name no version, and so get libc's oldest functions. */
#include "host.h"

void *wait_for_gate(void *unused);
void open_gate(void);

int main(void) {
    pthread_t waiter = start_thread(wait_for_gate, NULL);
    churn_for_ms(200);
    open_gate();
    join_thread(waiter);
    puts("ok");
    return 0;
}
