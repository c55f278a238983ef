#include "preload/symbols/demangle.h"
#include "tests/unit/symbols/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void known_symbols(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"main", "main"},
        {"parse.cold", "parse"},
        {"parse.cold.3", "parse"},
        {"parse.part.0", "parse"},
        {"parse.constprop.0.isra.0", "parse"},
        {"parse.lto_priv.0", "parse"},
        {"parse.llvm.1234567890", "parse"},
        {"counter.0", "counter"},
        {"main._omp_fn.0", "main._omp_fn.0"},
        {"runtime.init.0", "runtime.init.0"},
        {"_GLOBAL__sub_I_main.cc.cold", "_GLOBAL__sub_I_main.cc"},
        {".cold", ".cold"},
        {"_Znwm", "operator new"},
        {"_ZNK6shapes6Circle4areaEv", "shapes::Circle::area"},
        {"_ZNK6shapes6Circle4areaEv.isra.0.cold", "shapes::Circle::area"},
        {"_ZN6shapes6CircleD2Ev", "shapes::Circle::~Circle"},
        {"_Z3maxIiET_S0_S0_", "max<int>"},
        {"_Z4nameB5cxx11v", "name"},
        {"_ZN12_GLOBAL__N_14workEi", "(anonymous namespace)::work"},
        {"_ZZNK4Task3runEiENKUlvE_clEv", "Task::run::{lambda()#1}::operator()"},
        {"_ZZN4TaskclEiE5count", "Task::operator()::count"},
        {"_ZNSt8functionIFviEEclEi", "std::function<void (int)>::operator()"},
        {"_ZThn8_N4Task3runEi", "non-virtual thunk to Task::run"},
        {"_Z", "_Z"},
        {"_ZN3foo", "_ZN3foo"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"},
        {"_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
         "app::main::{{closure}}"},
        {"_RNvNtCs1234_7mycrate6parser5parse", "mycrate::parser::parse"},
        {"_RINvCs1234_7mycrate4swapmE.llvm.42", "mycrate::swap::<u32>"},
        {"_Reset", "_Reset"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char name[DEMANGLED_NAME_SIZE];
        demangle_symbol(cases[i][0], name);
        assert_string_equal(name, cases[i][1]);
    }
}

static void demangle_repeated(const char *prefix, const char *piece, size_t count,
                              char name[DEMANGLED_NAME_SIZE]) {
    char *symbol = malloc(strlen(prefix) + count * strlen(piece) + 1);
    char *end = stpcpy(symbol, prefix);
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, piece);
    demangle_symbol(symbol, name);
    free(symbol);
}

static void long_parameter_list_does_not_matter(void **state) {
    (void)state;
    char name[DEMANGLED_NAME_SIZE];
    demangle_repeated("_ZN4Task3runE", "i", 100000, name);
    assert_string_equal(name, "Task::run");
}

static void deep_nesting_is_survived(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"_Z1fI", "P"}, {"_Z1fI", "1aI"}, {"_Z", "Z"},      {"_R", "Nv"},
        {"_R", "I"},    {"_RIC1a", "R"},  {"_RIC1a", "B_"}, {"", ".0a"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        for (size_t count = 10; count <= 1000000; count *= 10) {
            char name[DEMANGLED_NAME_SIZE];
            demangle_repeated(cases[i][0], cases[i][1], count, name);
            assert_in_range(strlen(name), 1, DEMANGLED_NAME_SIZE - 1);
        }
    }
}

/* Each template argument is a pair of the one before it. */
static void exponential_name_is_cut(void **state) {
    (void)state;
    char symbol[1024], name[DEMANGLED_NAME_SIZE];
    char *end = stpcpy(symbol, "_Z1fI1pIiiE");
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        end += sprintf(end, "S0_IS%c_S%c_E", *digit, *digit);
    stpcpy(end, "Evv");
    demangle_symbol(symbol, name);
    assert_memory_equal(name, "f<p<int, int>, ", strlen("f<p<int, int>, "));
    assert_string_equal(name + strlen(name) - 3, "...");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_symbols),
        cmocka_unit_test(long_parameter_list_does_not_matter),
        cmocka_unit_test(deep_nesting_is_survived),
        cmocka_unit_test(exponential_name_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
