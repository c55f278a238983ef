/* Reports each library as it is loaded, so that the collector opens the file before it can be
 * replaced. Runs inside dlopen, under the loader's lock.
 *
 * dlopen cannot be wrapped, but the _init that the linker puts in every library calls this function
 * of gprof's if anything defines it. A library without one is reported at its first sample. */
#include "preload/recorder/membership.h"
#include "preload/recorder/modules.h"
#include "preload/recorder/thread.h"

#include <dlfcn.h>

__attribute__((visibility("default"))) void __gmon_start__(void) {
    const struct slot *slot = membership_slot();
    bool is_recording = slot && controls == &membership_header()->controls;
    struct dl_find_object library;
    if (!is_recording || this_thread.in_libprof ||
        _dl_find_object(__builtin_return_address(0), &library))
        return;
    uint64_t head = slot->ring.head;
    modules_report(&library);
    if (slot->ring.head != head) /* Those that the program is linked with are old news. */
        membership_ring_doorbell();
}
