// Spends its time in a member of a template, called through an inlined function.
#include "tests/programs/clocks.h"

namespace shapes {

template <typename Number> struct Circle {
    DISTINCT static void measure(Number milliseconds) {
        spin_for(milliseconds * MILLISECOND);
    }
};

static inline __attribute__((always_inline)) void draw() {
    Circle<int>::measure(100);
}

} // namespace shapes

// What rustc would call `geometry::area::compute`.
extern "C" void rust_function() __asm__("_ZN8geometry4area7compute17h0123456789abcdefE");
DISTINCT void rust_function() {
    spin_for(100 * MILLISECOND);
}

int main() {
    shapes::draw();
    rust_function();
    return 0;
}
