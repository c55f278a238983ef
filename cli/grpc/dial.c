#include "cli/grpc/dial.h"

#include "cli/complain.h"
#include "cli/progress.h"
#include "cli/remote.h"

#include <errno.h>
#include <event2/bufferevent_ssl.h>
#include <event2/http.h>
#include <libiberty/libiberty.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static int connect_to_one(const struct addrinfo *address) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {REMOTE_CONNECT_PATIENCE_S, 0};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (fd < 0 || connect(fd, address->ai_addr, address->ai_addrlen) == 0)
        return fd;
    int error = errno == EINPROGRESS ? ETIMEDOUT : errno;
    close(fd);
    errno = error;
    return -1;
}

static int connect_to(const char *url, const char *host, int port) {
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo *addresses, wanted = {.ai_socktype = SOCK_STREAM};
    int fd = -1, error = getaddrinfo(host, service, &wanted, &addresses);
    if (error) {
        complain("%s: %s", url, gai_strerror(error));
        return -1;
    }
    for (const struct addrinfo *address = addresses; address && fd < 0; address = address->ai_next)
        fd = connect_to_one(address);
    if (fd < 0)
        complain("%s: %s", url, strerror(errno));
    freeaddrinfo(addresses);
    return fd;
}

static SSL *prepare_tls(const char *host, const char *cacert) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_alpn_protos(context, (const unsigned char *)"\2h2", strlen("\2h2"));
    bool has_trust = cacert ? SSL_CTX_load_verify_file(context, cacert)
                            : SSL_CTX_set_default_verify_paths(context);
    SSL *tls = has_trust ? SSL_new(context) : NULL;
    SSL_CTX_free(context);
    if (!tls) {
        complain("cannot read certificates from %s", cacert ? cacert : "the system's store");
        return NULL;
    }
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host) ||
        (SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host)))
        return tls;
    complain("'%s' cannot be the name in a certificate", host);
    SSL_free(tls);
    return NULL;
}

static bool shake_hands(SSL *tls, int fd, const char *url) {
    ERR_clear_error();
    if (SSL_set_fd(tls, fd) && SSL_connect(tls) == 1)
        return true;
    long verdict = SSL_get_verify_result(tls);
    if (verdict != X509_V_OK)
        return complain("%s: its certificate is refused: %s; see --cacert", url,
                        X509_verify_cert_error_string(verdict));
    const char *reason = ERR_reason_error_string(ERR_get_error());
    return complain("%s: TLS failed: %s; does it want grpc://?", url,
                    reason ? reason : "no answer");
}

static struct bufferevent *dial_host(struct event_base *base, const char *url, const char *host,
                                     int port, const char *cacert) {
    SSL *tls = NULL;
    if (remote_is_tls(url) && !(tls = prepare_tls(host, cacert)))
        return NULL;
    int fd = connect_to(url, host, port);
    if (fd >= 0 && (!tls || shake_hands(tls, fd, url))) {
        evutil_make_socket_nonblocking(fd);
        return tls ? bufferevent_openssl_socket_new(base, fd, tls, BUFFEREVENT_SSL_OPEN,
                                                    BEV_OPT_CLOSE_ON_FREE)
                   : bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE);
    }
    SSL_free(tls);
    if (fd >= 0)
        close(fd);
    return NULL;
}

struct bufferevent *dial(struct event_base *base, const char *url, const char *cacert) {
    progress_end(); /* Its signal would interrupt a call that has a time-out. */
    signal(SIGPIPE, SIG_IGN);
    struct evhttp_uri *parts = evhttp_uri_parse(url);
    const char *host = parts ? evhttp_uri_get_host(parts) : NULL;
    struct bufferevent *socket = NULL;
    if (host && *host && evhttp_uri_get_port(parts) > 0 && !evhttp_uri_get_userinfo(parts) &&
        strlen(evhttp_uri_get_path(parts)) <= 1 && !evhttp_uri_get_query(parts)) {
        char *bare = xstrndup(host + (*host == '['), strlen(host) - 2 * (*host == '['));
        socket = dial_host(base, url, bare, evhttp_uri_get_port(parts), cacert);
        free(bare);
    } else {
        complain("%s: expected grpc://HOST:PORT or grpcs://HOST:PORT", url);
    }
    if (parts)
        evhttp_uri_free(parts);
    return socket;
}
