/* A server's side of TLS. */
#pragma once

#include <openssl/ssl.h>

/* The paths are of PEM files. `protocol` is the one name that ALPN may settle on, such as "h2",
 * and must outlive the context. Complains and returns NULL on failure. */
SSL_CTX *tls_context_create(const char *certificate, const char *key, const char *protocol);
