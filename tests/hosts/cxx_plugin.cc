// A plug-in that uses new and delete, and relies on what they do when memory runs out.
#include "host.h"

#include <new>

struct alignas(256) Aligned {
    char bytes[256];
};

static volatile size_t too_much = size_t{1} << 60;
static void *volatile kept;
static int handler_calls;

static void give_up() {
    handler_calls++;
    std::set_new_handler(nullptr);
}

extern "C" void plugin_work() {
    churn();
    Aligned *volatile aligned = new Aligned;
    CHECK(reinterpret_cast<size_t>(aligned) % alignof(Aligned) == 0);
    delete aligned;
    kept = operator new(too_much, std::nothrow);
    CHECK(!kept);
    handler_calls = 0;
    std::set_new_handler(give_up);
    try {
        kept = operator new(too_much);
        errx(1, "nothing was thrown");
    } catch (const std::bad_alloc &) {
        CHECK(handler_calls == 1);
    }
}
