#include "cli/serve/tls.h"

#include <openssl/err.h>
#include <string.h>

#include "cli/complain.h"

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_length,
                           const unsigned char *offers, unsigned size, void *protocol) {
    (void)ssl;
    for (unsigned at = 0; at < size; at += 1 + offers[at]) {
        if (offers[at] == strlen(protocol) && at + offers[at] < size &&
            !memcmp(offers + at + 1, protocol, offers[at])) {
            *chosen = offers + at + 1;
            *chosen_length = offers[at];
            return SSL_TLSEXT_ERR_OK;
        }
    }
    return SSL_TLSEXT_ERR_ALERT_FATAL;
}

static SSL_CTX *give_up(SSL_CTX *context, const char *role, const char *path) {
    unsigned long error = ERR_get_error();
    const char *cause =
        ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ERR_reason_error_string(error);
    complain("cannot use %s as the TLS %s: %s", path, role, cause ? cause : "unknown cause");
    SSL_CTX_free(context);
    return NULL;
}

SSL_CTX *tls_context_create(const char *certificate, const char *key, const char *protocol) {
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (!context || SSL_CTX_use_certificate_chain_file(context, certificate) != 1)
        return give_up(context, "certificate", certificate);
    if (SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
        return give_up(context, "key", key);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, (void *)protocol);
    return context;
}
