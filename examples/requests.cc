/* A request that hands a part of its work to another thread, and one that gets files of its own.
 *
 *     c++ -O2 -g -pthread examples/requests.cc -I preload/include -o requests
 *     prof run -- ./requests && prof top --by scope
 */
#include <algorithm>
#include <future>
#include <libprof.h>
#include <random>
#include <vector>

class Scope {
  public:
    explicit Scope(const char *name, unsigned flags = 0) : id(prof_scope_begin(name, flags)) {
    }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() {
        prof_scope_end(id);
    }

    const uint64_t id;
};

static unsigned median_of_random(size_t count) {
    std::vector<unsigned> numbers(count);
    std::generate(numbers.begin(), numbers.end(), std::minstd_rand(count));
    std::sort(numbers.begin(), numbers.end());
    return numbers[count / 2];
}

static unsigned search(const char *customer, unsigned flags) {
    Scope request("search", flags);
    prof_label("customer", customer);
    auto ranking = std::async(std::launch::async, [&request] {
        prof_scope_attach(request.id);
        Scope part("rank");
        return median_of_random(400000);
    });
    return median_of_random(200000) + ranking.get();
}

int main() {
    unsigned sum = 0;
    for (int i = 0; i < 4; i++)
        sum += search("small", 0);
    sum += search("large", PROF_SAVE);
    return sum == 0;
}
