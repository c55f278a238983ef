// A C++ service throws and catches on two threads, so samples land inside the unwinder.
// Every exception must be caught and every destructor on the way must run.
#include <cstdio>
#include <ctime>
#include <err.h>
#include <stdexcept>
#include <string>
#include <thread>

struct Frame {
    int &destroyed;
    std::string payload = std::string(2000, 'x');
    ~Frame() {
        destroyed++;
    }
};

[[gnu::noinline]] static void descend(int depth, int &destroyed) {
    Frame frame{destroyed};
    if (depth == 1)
        throw std::runtime_error(frame.payload);
    if (depth > 1)
        descend(depth - 1, destroyed);
}

static void serve() {
    while (std::clock() < CLOCKS_PER_SEC * 8 / 10) {
        int destroyed = 0;
        try {
            descend(12, destroyed);
            errx(1, "nothing was thrown");
        } catch (const std::runtime_error &) {
            if (destroyed != 12)
                errx(1, "%d of 12 destructors ran", destroyed);
        }
    }
}

int main() {
    std::thread other(serve);
    serve();
    other.join();
    std::puts("ok");
}
