/* Joins the tree that the environment names, or begins a new one, and passes it on.
 * Start-up only, unless a function says otherwise. */
#pragma once

#include "preload/channel/joining.h"
#include "preload/control/settings.h"

enum tree_role {
    TREE_OUTSIDER, /* Nothing is recorded. If that is a fault, the user has been told. */
    TREE_DESCENDANT,
    TREE_FIRST_HOST, /* Also an image that the first host has exec'd. */
};

enum tree_role tree_join(const struct settings *settings, const char *program, char **arguments,
                         char **environment);

/* If this process began the tree, adds its address to `environ`, and returns a copy of `arguments`
 * that is followed by the new environment, for runtimes that look for it there. */
char **tree_pass_on(int argument_count, char **arguments);

/* May be called anywhere. */
void tree_close_to_executed_images(void);

/* Where Yama lets only ancestors read a process's memory, allows the collector too: that is how it
 * gets the stacks of blocked threads. At start-up, and in a forked child. */
void tree_let_collector_look(void);

/* Valid where membership_slot is not NULL. May be called anywhere. */
const struct tree_address *tree_joined_address(void);
