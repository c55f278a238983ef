/* The options of `prof serve`, which `prof run` takes too. */
#pragma once

#include "cli/address.h"
#include "cli/options.h"

enum protocol { PROTOCOL_HTTP, PROTOCOL_GRPC, PROTOCOL_COUNT };

/* Starts zeroed. */
struct serve_options {
    struct address addresses[PROTOCOL_COUNT];
    const char *certificate, *key, *token_file;
    bool is_insecure, exposes_environment;
};

struct serve_option_table {
    struct cli_option rows[8];
};

/* Its rows store into `options`. */
struct serve_option_table serve_option_table(struct serve_options *options);

static inline bool serve_options_have_address(const struct serve_options *options) {
    return options->addresses[PROTOCOL_HTTP].length || options->addresses[PROTOCOL_GRPC].length;
}
