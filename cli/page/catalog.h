/* Numbers the functions, stacks and labels of several profiles, so that the page holds each once
 * and equal ones have equal ids. Id 0 stands for none, and for the empty stack. */
#pragma once

#include "cli/report/json.h"
#include "proto/profile.h"

struct catalog *catalog_create(void);
void catalog_destroy(struct catalog *catalog);

/* Returns, from malloc, each sample's stack as a node of one call tree. The profile must outlive
 * the catalog. */
uint32_t *catalog_add_stacks(struct catalog *catalog, const struct profile *profile);

/* 0 for a label that has no key. */
uint32_t catalog_add_label(struct catalog *catalog, const struct profile *profile,
                           const struct profile_label *label);

/* Adds its tables to the object that is open. */
void catalog_print(struct json *json, const struct catalog *catalog);
