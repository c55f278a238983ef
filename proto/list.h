/* Singly linked lists, whose members have a `next`. */
#pragma once

/* `member` must be in the list. */
#define LIST_UNLINK(first, member)         \
    do {                                   \
        typeof(member) *place_ = &(first); \
        while (*place_ != (member))        \
            place_ = &(*place_)->next;     \
        *place_ = (member)->next;          \
    } while (0)
