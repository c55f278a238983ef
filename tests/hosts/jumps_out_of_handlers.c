/* An interpreter leaves signal handlers and critical sections with siglongjmp, which restores
 * the mask without a call of sigprocmask. The mask must be the saved one afterwards. */
#include "signals.h"

#include <setjmp.h>
#include <unistd.h>

static sigjmp_buf top;

static void jump(int number) {
    siglongjmp(top, 1);
}

static void jump_from_handler(int number) {
    signal(number, jump);
    if (!sigsetjmp(top, 1)) {
        kill(getpid(), number);
        errx(1, "signal %d did not come", number);
    }
    signal(number, SIG_DFL);
}

static void jump_between(sigset_t saved, sigset_t left) {
    change_mask(SIG_SETMASK, saved);
    if (!sigsetjmp(top, 1)) {
        change_mask(SIG_SETMASK, left);
        churn_for_ms(3);
        siglongjmp(top, 1);
    }
    churn_for_ms(3);
    CHECK(is_blocked(SIGURG) == sigismember(&saved, SIGURG));
    CHECK(is_blocked(SIGWINCH) == sigismember(&saved, SIGWINCH));
}

int main(void) {
    sigset_t none;
    sigemptyset(&none);
    while (!has_used_ms(500)) {
        jump_between(every_signal(), none);
        jump_between(none, every_signal());
        jump_from_handler(SIGURG);
        jump_between(only(SIGURG), none);
        jump_between(none, only(SIGURG));
        jump_from_handler(SIGURG);
        jump_from_handler(SIGALRM);
    }
    puts("ok");
    return 0;
}
