#include "cli/download.h"

#include "cli/complain.h"
#include "cli/http_client.h"
#include "cli/progress.h"
#include "preload/control/quantity.h"
#include "proto/format.h"
#include "proto/pprof_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_REDIRECTS = 5, LONGEST_REASON = 200 };

/* The `seconds` in the URL's query, or 0. */
static int64_t duration_in(const char *url) {
    int64_t duration_ns = 0;
    for (const char *part = strchr(url, '?'); part; part = strchr(part + 1, '&')) {
        if (strncmp(part + 1, "seconds=", strlen("seconds=")) != 0)
            continue;
        const char *value = part + 1 + strlen("seconds=");
        char *text = xstrndup(value, strcspn(value, "&#"));
        quantity_parse(QUANTITY_NANOSECONDS, text, &duration_ns);
        free(text);
    }
    return duration_ns;
}

/* Go takes only whole seconds. */
static char *with_duration(const char *url, int64_t duration_ns) {
    if (!duration_ns)
        return xstrdup(url);
    return formatted("%.*s%cseconds=%" PRId64, (int)strcspn(url, "#"), url,
                     strchr(url, '?') ? '&' : '?', (duration_ns - 1) / SECOND_NS + 1);
}

static size_t keep(char *bytes, size_t one, size_t size, void *body) {
    return ftell(body) + size > PPROF_MAX_BYTES ? 0 : fwrite(bytes, one, size, body);
}

static void configure(CURL *curl, const char *url, const char *cacert, const char *token) {
    http_client_prepare(curl, url, cacert, token);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "prof/" LIBPROF_VERSION);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR,
                     remote_is_tls(url) ? "https" : "http,https");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)REMOTE_CONNECT_PATIENCE_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
                     duration_in(url) / SECOND_NS + REMOTE_PATIENCE_S);
}

/* `body` ends with a NUL. */
static bool is_success(CURL *curl, const char *name, const char *body) {
    long status = 0;
    const char *type = NULL;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_CONTENT_TYPE, &type);
    bool is_text = type && !strncasecmp(type, "text/plain", strlen("text/plain"));
    size_t length = is_text ? strcspn(body, "\r\n") : 0;
    return status == 200 || complain("%s: HTTP status %ld%s%.*s", name, status, length ? ": " : "",
                                     length < LONGEST_REASON ? (int)length : LONGEST_REASON, body);
}

static bool transfer(CURL *curl, const char *name, struct reply *reply) {
    char *bytes, reason[CURL_ERROR_SIZE] = "";
    FILE *body = open_memory_stream(&bytes, &reply->data_size);
    if (!curl)
        xmalloc_failed(0);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    fclose(body);
    reply->data = (uint8_t *)bytes;
    if (code == CURLE_WRITE_ERROR)
        return complain("%s: it is over %d GiB", name, PPROF_MAX_BYTES >> 30);
    if (code == CURLE_UNSUPPORTED_PROTOCOL && strstr(reason, "HTTP/0.9"))
        return complain("%s: the answer is not HTTP/1; for a gRPC server, write grpc://HOST:PORT",
                        name);
    if (code != CURLE_OK)
        return complain("%s: %s", name, *reason ? reason : curl_easy_strerror(code));
    return is_success(curl, name, bytes);
}

bool download(const char *url, const struct remote_options *options, struct reply *reply) {
    char *name = remote_name(url), *token = NULL;
    char *whole_url = with_duration(url, options->duration_ns);
    bool has_password = strcmp(name, url) != 0;
    bool is_fine = options->duration_ns && duration_in(url)
                       ? complain("%s has its own seconds; leave out --seconds", name)
                       : has_password || remote_token(url, options, &token);
    if (is_fine) {
        CURL *curl = curl_easy_init();
        configure(curl, whole_url, options->cacert, token);
        progress_timed_step("fetching", name, duration_in(whole_url));
        is_fine = transfer(curl, name, reply);
        curl_easy_cleanup(curl);
    }
    free(name);
    free(token);
    free(whole_url);
    return is_fine;
}
