/* prctl and syscall, with which a host installs a seccomp filter, renames a thread or forks. */
#include "preload/recorder/confinement.h"
#include "preload/recorder/requests.h"
#include "preload/recorder/thread.h"
#include "preload/recorder/thread_cell.h"
#include "shim/clone.h"
#include "shim/next.h"
#include "shim/request_calls.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/syscall.h>

static void before_prctl(const long arguments[]) {
    if ((int)arguments[0] == PR_SET_SECCOMP && arguments[1] == SECCOMP_MODE_FILTER)
        confinement_before_filter((const void *)arguments[2], 0);
    else if ((int)arguments[0] == PR_SET_SECCOMP && arguments[1] == SECCOMP_MODE_STRICT)
        confinement_before_strict_mode();
}

static void after_prctl(const long arguments[]) {
    if ((int)arguments[0] == PR_SET_NAME)
        thread_names_changed();
}

/* libseccomp asks for strict mode with a bad flag, to see whether the call exists. */
static void before_seccomp(const long arguments[]) {
    if ((int)arguments[0] == SECCOMP_SET_MODE_FILTER)
        confinement_before_filter((const void *)arguments[2], (unsigned)arguments[1]);
    else if ((int)arguments[0] == SECCOMP_SET_MODE_STRICT && !(int)arguments[1] && !arguments[2])
        confinement_before_strict_mode();
}

HOOK int prctl(int option, ...) {
    long arguments[5] = {option};
    va_list list;
    va_start(list, option);
    for (size_t i = 1; i < COUNT_OF(arguments); i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    before_prctl(arguments);
    int result = NEXT(prctl)(option, arguments[1], arguments[2], arguments[3], arguments[4]);
    after_prctl(arguments);
    return result;
}

static SLOW_PATH long watch_syscall(long number, long first, long second, long third, long fourth,
                                    long fifth) {
    const long arguments[] = {first, second, third};
    if (number == SYS_seccomp)
        before_seccomp(arguments);
    else
        before_prctl(arguments);
    long result = NEXT(syscall)(number, first, second, third, fourth, fifth);
    if (number == SYS_prctl)
        after_prctl(arguments);
    return result;
}

/* Declared with all its arguments so that it ends in a jump: a raw clone or vfork must find no
 * frame of this function's on the stack. */
HOOK long syscall_hook(long, long, long, long, long, long, long) __asm__("syscall");

long syscall_hook(long number, long first, long second, long third, long fourth, long fifth,
                  long sixth) {
    if (UNLIKELY(number == SYS_seccomp || number == SYS_prctl))
        return watch_syscall(number, first, second, third, fourth, fifth);
    if (UNLIKELY(clone_may_be_call(number)) && clone_call_is_fork(number, first, second))
        return clone_make_call(number, first, second, third, fourth, fifth);
    thread_cell_note_call();
    __typeof__(syscall_hook) *real = (void *)NEXT(syscall);
    if (UNLIKELY(requests_are_on()) && request_call_role(number) != CALL_NONE)
        real = syscall_watched;
    MUST_TAIL return real(number, first, second, third, fourth, fifth, sixth);
}
