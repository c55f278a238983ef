#include "tests/unit/collector/scene.h"

static char module_at(const struct address_space *space, uint64_t address) {
    size_t number = place_module_number(address_space_locate(space, address));
    return number ? *host->image->modules[number - 1]->binary->path : '-';
}

static void assert_layout(const struct address_space *space, const char *expected) {
    for (size_t i = 0; expected[i]; i++) {
        assert_int_equal(module_at(space, i * 100), expected[i]);
        assert_int_equal(module_at(space, i * 100 + 99), expected[i]);
    }
}

static void unload(uint64_t start) {
    give_event(RECORD_UNLOAD, (struct event){.address = start});
}

static struct stack *stack_at(uint64_t address) {
    return stack_get(host->image, &host->space, &address, 1, false);
}

static void a_module_replaces_all_that_it_overlaps(void **state) {
    (void)state;
    give_module('c', 600, 800);
    give_module('a', 100, 300);
    give_module('b', 300, 500);
    give_module('x', 900, 900);
    assert_layout(&host->space, "-aabb-cc--");
    give_module('d', 400, 700);
    assert_layout(&host->space, "-aa-ddd---");
    unload(100);
    assert_layout(&host->space, "----ddd---");
}

static void a_copy_goes_its_own_way(void **state) {
    (void)state;
    give_module('a', 100, 200);
    struct address_space copy = address_space_copy(&host->space);
    give_module('b', 100, 300);
    assert_layout(&copy, "-a-");
    address_space_clear(&copy);
}

static void a_stack_keeps_the_module_that_it_was_seen_in(void **state) {
    (void)state;
    give_module('a', 100, 200);
    struct stack *in_a = stack_at(150);
    unload(100);
    give_module('b', 100, 200);
    struct stack *in_b = stack_at(150);
    give_module('a', 100, 200);
    struct stack *in_a_again = stack_at(150);
    assert_ptr_not_equal(in_a, in_b);
    assert_ptr_equal(in_a, in_a_again);
    assert_int_equal(host->image->module_count, 2);
    stack_release(in_a);
    stack_release(in_b);
    stack_release(in_a_again);
}

static void an_address_cannot_name_a_module_by_its_high_bits(void **state) {
    (void)state;
    assert_int_equal(place_module_number(address_space_locate(&host->space, UINT64_MAX)), 0);
}

static void modules_past_the_limit_have_no_name(void **state) {
    (void)state;
    give_module('a', 100, 200);
    struct image *image = host->image;
    image->modules = XRESIZEVEC(struct module *, image->modules, MOST_IMAGE_MODULES);
    while (image->module_count < MOST_IMAGE_MODULES) /* Quicker than loading so many. */
        image->modules[image->module_count++] = image->modules[0];
    give_module('b', 100, 300);
    size_t count = image->module_count;
    image->module_count = 1;
    assert_int_equal(count, MOST_IMAGE_MODULES);
    assert_layout(&host->space, "---");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE(a_module_replaces_all_that_it_overlaps),
        SCENE(a_copy_goes_its_own_way),
        SCENE(a_stack_keeps_the_module_that_it_was_seen_in),
        SCENE(an_address_cannot_name_a_module_by_its_high_bits),
        SCENE(modules_past_the_limit_have_no_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
