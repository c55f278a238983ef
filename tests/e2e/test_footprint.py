"""What a host gets along with libprof.so: which symbols, and nothing else."""

import re
import subprocess

import pytest

NEW_FORMS = ["", "RKSt9nothrow_t", "St11align_val_t", "St11align_val_tRKSt9nothrow_t"]
DELETE_FORMS = [*NEW_FORMS, "m", "mSt11align_val_t"]

# But for the last group, each of these takes the place of a host's function.
EXPORTS = {
    *(operator + form for operator in ["_Znwm", "_Znam"] for form in NEW_FORMS),
    *(operator + form for operator in ["_ZdlPv", "_ZdaPv"] for form in DELETE_FORMS),
    *"""
    malloc calloc realloc reallocarray posix_memalign aligned_alloc memalign valloc pvalloc
    free cfree free_sized free_aligned_sized mallocx rallocx xallocx dallocx sdallocx
    sallocx nallocx

    pthread_mutex_lock pthread_mutex_timedlock pthread_mutex_clocklock pthread_mutex_unlock
    pthread_cond_wait@GLIBC_2.3.2 pthread_cond_timedwait@GLIBC_2.3.2 pthread_cond_clockwait
    pthread_rwlock_rdlock pthread_rwlock_timedrdlock pthread_rwlock_clockrdlock
    pthread_rwlock_wrlock pthread_rwlock_timedwrlock pthread_rwlock_clockwrlock
    pthread_rwlock_unlock sem_wait sem_timedwait sem_clockwait pthread_barrier_wait
    mtx_lock mtx_timedlock mtx_unlock cnd_wait cnd_timedwait
    pthread_create pthread_join pthread_timedjoin_np pthread_clockjoin_np pthread_setname_np
    thrd_create thrd_join

    read readv pread pread64 preadv preadv64 preadv2 preadv64v2 __read_chk __pread_chk __pread64_chk
    eventfd_read write writev pwrite pwrite64 pwritev pwritev64 pwritev2 pwritev64v2
    sendfile sendfile64 splice copy_file_range open open64 openat openat64 __open_2 __open64_2
    fsync fdatasync sync_file_range msync syncfs flock lockf lockf64 fcntl fcntl64 ioctl
    tcdrain accept accept4 connect recv recvfrom recvmsg recvmmsg __recv_chk __recvfrom_chk
    send sendto sendmsg sendmmsg poll ppoll __poll_chk __ppoll_chk select pselect
    epoll_wait epoll_pwait epoll_pwait2 usleep nanosleep clock_nanosleep thrd_sleep
    sigsuspend waitpid waitid wait3 wait4 msgrcv msgsnd semop semtimedop
    mq_receive mq_timedreceive mq_send mq_timedsend
    pause@GLIBC_2.2.5 sleep@GLIBC_2.2.5 sync@GLIBC_2.2.5 wait@GLIBC_2.2.5 tee@GLIBC_2.5
    dup dup2 dup3 close fclose closefrom close_range vfork

    sigaction sigprocmask pthread_sigmask sigaltstack sigwait sigwaitinfo sigtimedwait signalfd
    signal bsd_signal ssignal sysv_signal __sysv_signal siginterrupt
    sigset sigignore sighold sigrelse sigblock sigsetmask

    __libc_start_main _exit _Exit _Fork clone dlclose pipe2 prctl syscall
    __gmon_start__

    libprof_version libprof_scope_begin libprof_scope_end libprof_scope_attach libprof_label
    libprof_frame libprof_command
    """.split(),
}

# These neither lock nor allocate, so a hook or a signal handler may use them.
IMPORTS_FOR_ANYWHERE = set("""
    __errno_location __libc_current_sigrtmax __libc_current_sigrtmin __sigaction _dl_find_object
    abort clock_gettime getauxval malloc_usable_size sigaddset sigismember sysconf
    pthread_attr_destroy pthread_attr_getstacksize pthread_attr_init pthread_mutex_trylock
    pthread_attr_getstack pthread_attr_setstacksize
    pthread_rwlock_tryrdlock pthread_rwlock_trywrlock sem_trywait
    pthread_self pthread_setspecific
    memcmp memcpy mempcpy memset stpcpy strchr strcmp strcspn strlen strncmp strnlen strrchr strsep
    strspn
""".split())

# These do a part of what the host has just asked for.
IMPORTS_FOR_ONE_HOOK = {"pthread_getattr_default_np", "pthread_testcancel", "pthread_tryjoin_np"}

# These take the allocator's locks, for `info` and `gc`, or say whether that is safe.
IMPORTS_FOR_SAFE_POINTS = {"mallinfo2", "malloc_trim", "__libc_single_threaded"}

# These are for start-up, and for a C++ plug-in's failed new.
IMPORTS_FOR_START_UP = set("""
    __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc __cxa_at_quick_exit __environ
    __libc_stack_end
    __register_atfork environ gnu_get_libc_version on_exit pthread_key_create
    dl_iterate_phdr dladdr dlerror dlopen dlsym dlvsym
    bind clock_getres close closefrom ftruncate64 geteuid getpid getrandom
    getrlimit64 getsockopt listen madvise memfd_create mmap64 readlink setrlimit64 socket
    shmat shmctl shmget
    fnmatch snprintf strcasecmp strerrordesc_np strncasecmp strtoull vsnprintf
""".split())

# Compilers differ in which of these they call, and in what they write out in place.
IMPORTS_OF_COMPILERS = {"__stack_chk_fail", "bcmp", "memchr", "memmove", "strcpy"}


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout


def symbols(library, option):
    """Without weak references, version names and local symbols, which bind to nothing."""
    rows = [line.split()[-2:] for line in output_of("nm", "-D", option, library).splitlines()]
    return {name for kind, name in rows if kind not in "wAt"}


def test_exports_exactly_its_hooks(installation):
    assert symbols(installation.library, "--defined-only") == EXPORTS


def test_imports_only_what_is_safe_in_a_host(installation):
    imports = {name.split("@")[0] for name in symbols(installation.library, "--undefined-only")}
    assert "_dl_find_object" in imports
    assert imports <= (IMPORTS_FOR_ANYWHERE | IMPORTS_FOR_ONE_HOOK | IMPORTS_FOR_START_UP
                       | IMPORTS_FOR_SAFE_POINTS | IMPORTS_OF_COMPILERS)


def test_needs_only_glibc_2_35(installation):
    dynamic = output_of("readelf", "--dynamic", "--version-info", installation.library)
    assert set(re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)) - {"ld-linux-x86-64.so.2"} == {
        "libc.so.6"}
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", dynamic))) <= 35
    assert "GLIBC_PRIVATE" not in dynamic


@pytest.mark.parametrize("cpu_hz", ["auto", 20000])
def test_host_gains_no_thread_descriptor_or_child(each_users_box, cpu_hz):
    process = each_users_box.run("takes_stock_of_itself", cpu_hz=cpu_hz, heap_rate=1)
    assert process.output == "ok\n"
    assert each_users_box.profile("cpu", pid=process.pid).cum("cpu", "take_stock")


def test_hosts_allocator_is_not_called_after_start_up(box):
    process = box.run("forbids_allocation", cpu_hz=20000, heap_rate=1, max_depth=4096)
    assert process.output == "ok\n"
    assert box.profile("cpu", pid=process.pid).cum("cpu", "work")
    assert box.profile("heap", pid=process.pid).cum("alloc_space", "work")
    assert box.profile("mutex", pid=process.pid).cum("contentions", "work")
