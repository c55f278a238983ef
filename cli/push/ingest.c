#include "cli/push/ingest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/clock.h"
#include "cli/complain.h"
#include "cli/http_client.h"
#include "cli/push/series.h"
#include "cli/remote.h"
#include "cli/token.h"
#include "proto/format.h"

#define INGEST_PATH "/ingest"

enum { REQUEST_PATIENCE_S = 30, LONGEST_RETRY_AFTER_S = 300, QUOTED_REPLY_SIZE = 200 };

/* Without these names the server files a block profile as a mutex profile. */
static const char block_type_names[] = "{\"contentions\":{\"display-name\":\"block_count\"},"
                                       "\"delay\":{\"display-name\":\"block_duration\"}}";

struct ingest {
    const struct ingest_options *options;
    CURL *curl; /* Keeps the connection open. */
    char *endpoint, *escaped_name, *token;
};

static bool has_part(CURLU *url, CURLUPart part) {
    char *text = NULL;
    bool is_there = curl_url_get(url, part, &text, 0) == CURLUE_OK;
    curl_free(text);
    return is_there;
}

/* No complaint repeats the URL, in case it holds a password. */
static bool take_url(struct ingest *ingest, CURLU *url) {
    const char *text = ingest->options->url;
    if (!remote_is_http(text) || curl_url_set(url, CURLUPART_URL, text, 0) || strpbrk(text, "?#") ||
        !has_part(url, CURLUPART_HOST))
        return complain("--url takes the server's address, such as http://pyroscope:4040, with no "
                        "query");
    if (has_part(url, CURLUPART_USER) || has_part(url, CURLUPART_PASSWORD))
        return complain("every user can read a command line, so --url takes no credentials; use "
                        "--user with --token-file or " TOKEN_VARIABLE);
    int length = (int)strlen(text), path_length = strlen(INGEST_PATH);
    while (text[length - 1] == '/')
        length--;
    bool is_whole = length > path_length && text[length - path_length - 1] != '/' &&
                    !strncmp(text + length - path_length, INGEST_PATH, path_length);
    ingest->endpoint = formatted("%.*s%s", length, text, is_whole ? "" : INGEST_PATH);
    return true;
}

static bool is_one_word(const char *text) {
    for (const char *letter = text; *letter; letter++)
        if (*letter <= ' ' || *letter > '~')
            return false;
    return *text;
}

static bool take_credentials(struct ingest *ingest) {
    const struct ingest_options *options = ingest->options;
    if (options->tenant && !is_one_word(options->tenant))
        return complain("--tenant takes ASCII characters, without spaces");
    if (options->user && (!is_one_word(options->user) || strchr(options->user, ':')))
        return complain("--user takes a name alone; the password comes from --token-file or "
                        "from " TOKEN_VARIABLE);
    if (!token_read(options->token_file, &ingest->token))
        return false;
    if (options->user && !ingest->token)
        return complain("--user needs a password, from --token-file or " TOKEN_VARIABLE);
    if (ingest->token && !remote_is_tls(options->url) && !remote_is_loopback(options->url) &&
        !options->is_insecure)
        return complain("the token would cross the network unencrypted; use https, or --insecure");
    return true;
}

struct ingest *ingest_create(const struct ingest_options *options) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct ingest *ingest = XCNEW(struct ingest);
    *ingest = (struct ingest){options, .curl = curl_easy_init()};
    CURLU *url = curl_url();
    if (!ingest->curl || !url)
        xmalloc_failed(0);
    char *name = series_name(options->service, &options->labels);
    if (name && take_url(ingest, url) && take_credentials(ingest)) {
        ingest->escaped_name = curl_easy_escape(ingest->curl, name, 0);
    } else {
        ingest_destroy(ingest);
        ingest = NULL;
    }
    free(name);
    curl_url_cleanup(url);
    return ingest;
}

void ingest_destroy(struct ingest *ingest) {
    curl_easy_cleanup(ingest->curl);
    curl_free(ingest->escaped_name);
    free(ingest->endpoint);
    free(ingest->token);
    free(ingest);
}

/* The file is read each time, since tokens are rotated. While it cannot be, the last one serves. */
static void address_and_authenticate(struct ingest *ingest, const char *url) {
    const struct ingest_options *options = ingest->options;
    char *token;
    if (options->token_file && token_read(options->token_file, &token)) {
        free(ingest->token);
        ingest->token = token;
    }
    http_client_prepare(ingest->curl, url, options->cacert, options->user ? NULL : ingest->token);
    if (options->user) {
        curl_easy_setopt(ingest->curl, CURLOPT_USERNAME, options->user);
        curl_easy_setopt(ingest->curl, CURLOPT_PASSWORD, ingest->token);
    }
}

static void add_file(curl_mime *form, const char *name, const void *bytes, size_t size) {
    curl_mimepart *part = curl_mime_addpart(form);
    curl_mime_name(part, name);
    curl_mime_filename(part, name);
    curl_mime_data(part, bytes, size);
}

static curl_mime *form_for(CURL *curl, const struct upload *upload) {
    curl_mime *form = curl_mime_init(curl);
    add_file(form, "profile", upload->pprof, upload->size);
    if (upload->kind == KIND_BLOCK)
        add_file(form, "sample_type_config", block_type_names, strlen(block_type_names));
    return form;
}

static struct curl_slist *headers_for(const struct ingest_options *options) {
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    if (options->tenant) {
        char *header = concat("X-Scope-OrgID: ", options->tenant, NULL);
        headers = curl_slist_append(headers, header);
        free(header);
    }
    return headers;
}

static size_t keep_start_of_reply(char *bytes, size_t unit, size_t count, void *kept) {
    size_t length = strlen(kept);
    strncat(kept, bytes, MIN(unit * count, QUOTED_REPLY_SIZE - 1 - length));
    return unit * count;
}

static int is_too_late(void *deadline_ns, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d) {
    (void)a, (void)b, (void)c, (void)d;
    return time_on(CLOCK_MONOTONIC) >= *(const _Atomic int64_t *)deadline_ns;
}

static struct ingest_outcome perform(CURL *curl) {
    char error[CURL_ERROR_SIZE] = "", reply[QUOTED_REPLY_SIZE] = "";
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_start_of_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, (void *)reply);
    CURLcode code = curl_easy_perform(curl);
    long status = 0;
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after_s);
    curl_easy_reset(curl);

    struct ingest_outcome outcome = {
        .is_stored = status / 100 == 2,
        .retry_after_ns = MIN(MAX(retry_after_s, 0), LONGEST_RETRY_AFTER_S) * SECOND_NS};
    if (status) {
        outcome.may_retry = status == 408 || status == 429 || status >= 500;
        reply[strcspn(reply, "\r\n")] = '\0';
        refuse(&outcome.problem, "the server answered %ld%s%s", status, *reply ? ": " : "", reply);
    } else {
        outcome.may_retry = code != CURLE_PEER_FAILED_VERIFICATION &&
                            code != CURLE_SSL_CACERT_BADFILE && code != CURLE_ABORTED_BY_CALLBACK;
        refuse(&outcome.problem, "%s",
               code == CURLE_ABORTED_BY_CALLBACK ? "the server did not answer"
               : *error                          ? error
                                                 : curl_easy_strerror(code));
    }
    return outcome;
}

struct ingest_outcome ingest_send(struct ingest *ingest, const struct upload *upload,
                                  const _Atomic int64_t *deadline_ns) {
    CURL *curl = ingest->curl;
    char *url =
        formatted("%s?name=%s&from=%" PRId64 "&until=%" PRId64 "&spyName=libprof", ingest->endpoint,
                  ingest->escaped_name, upload->from_ns, upload->until_ns);
    curl_mime *form = form_for(curl, upload);
    struct curl_slist *headers = headers_for(ingest->options);
    address_and_authenticate(ingest, url);
    curl_easy_setopt(curl, CURLOPT_MIMEPOST, form);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "libprof/" LIBPROF_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)REQUEST_PATIENCE_S);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_too_late);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, (void *)deadline_ns);
    struct ingest_outcome outcome = perform(curl);
    curl_slist_free_all(headers);
    curl_mime_free(form);
    free(url);
    return outcome;
}
