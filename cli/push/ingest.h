/* Pyroscope's ingest API: one request for each profile. One thread at a time. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "cli/options.h"
#include "preload/control/kinds.h"

/* Borrowed for as long as the ingest lasts. All but the first two may be NULL or empty. */
struct ingest_options {
    const char *url, *service, *tenant, *user, *token_file, *cacert;
    struct words labels; /* KEY=VALUE */
    bool is_insecure;
};

struct upload {
    enum kind kind;
    int64_t from_ns, until_ns; /* Unix time. */
    uint8_t *pprof;
    size_t size;
};

struct ingest_outcome {
    bool is_stored, may_retry;
    int64_t retry_after_ns; /* What the server asked for; 0 if nothing. */
    struct problem problem;
};

/* Sends nothing. Complains and returns NULL if the options are wrong or unsafe. */
struct ingest *ingest_create(const struct ingest_options *options);
void ingest_destroy(struct ingest *ingest);

/* One try. It gives up within a second of `*deadline_ns`, on CLOCK_MONOTONIC, which another thread
 * may bring forward. */
struct ingest_outcome ingest_send(struct ingest *ingest, const struct upload *upload,
                                  const _Atomic int64_t *deadline_ns);
