/* What is common to targets and profiles that are given as URLs. */
#pragma once

#include "cli/options.h"

#include <stdint.h>

enum { REMOTE_CONNECT_PATIENCE_S = 10, REMOTE_PATIENCE_S = 90 };

/* Starts zeroed. */
struct remote_options {
    const char *cacert, *token_file;
    int64_t duration_ns; /* Of a recording; 0 if none was given. */
};

/* Rows for a table of options. */
/* clang-format off */
#define REMOTE_OPTIONS(options) \
    {0, "cacert", "FILE", "with TLS, trust the certificates in this PEM file", take_text, \
     .target = &(options)->cacert}, \
    {0, "token-file", "FILE", "send the server this token (default $PROF_TOKEN)", take_text, \
     .target = &(options)->token_file}
/* clang-format on */

bool remote_is_grpc(const char *text);
bool remote_is_http(const char *text);
bool remote_is_tls(const char *text);
bool remote_is_loopback(const char *url);

/* The URL without any user and password, for showing; from malloc. */
char *remote_name(const char *url);
/* HOST:PORT or HOST, from malloc. */
char *remote_authority(const char *url);

/* Sets *token to the one to send to `url`, from malloc, or to NULL. One that merely lies in the
 * environment never crosses a network unencrypted. Complains and returns false on failure. */
bool remote_token(const char *url, const struct remote_options *options, char **token);
