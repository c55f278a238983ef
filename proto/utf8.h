/* Makes text valid UTF-8, whatever the locale. */
#pragma once

/* Returns NULL if `text` is valid. Otherwise returns a copy from malloc in which each byte that is
 * not part of a valid sequence has become U+FFFD. */
char *utf8_repair(const char *text);
