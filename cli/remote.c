#include "cli/remote.h"

#include "cli/address.h"
#include "cli/token.h"
#include "proto/format.h"

#include <stdlib.h>
#include <string.h>

static bool has_scheme(const char *text, const char *scheme) {
    return !strncasecmp(text, scheme, strlen(scheme));
}

bool remote_is_grpc(const char *text) {
    return has_scheme(text, "grpc://") || has_scheme(text, "grpcs://");
}

bool remote_is_http(const char *text) {
    return has_scheme(text, "http://") || has_scheme(text, "https://");
}

bool remote_is_tls(const char *text) {
    return has_scheme(text, "grpcs://") || has_scheme(text, "https://");
}

static const char *after_scheme(const char *url) {
    return strstr(url, "://") + strlen("://");
}

static const char *from_host(const char *url) {
    const char *start = after_scheme(url), *at = memrchr(start, '@', strcspn(start, "/?#"));
    return at ? at + 1 : start;
}

char *remote_name(const char *url) {
    return formatted("%.*s%s", (int)(after_scheme(url) - url), url, from_host(url));
}

char *remote_authority(const char *url) {
    return xstrndup(from_host(url), strcspn(from_host(url), "/?#"));
}

bool remote_is_loopback(const char *url) {
    char *authority = remote_authority(url);
    bool is_loopback = authority_is_loopback(authority);
    free(authority);
    return is_loopback;
}

bool remote_token(const char *url, const struct remote_options *options, char **token) {
    bool may_send = options->token_file || remote_is_tls(url) || remote_is_loopback(url);
    *token = NULL;
    return !may_send || token_read(options->token_file, token);
}
