#include "cli/serve/options.h"

#include "cli/token.h"

static const char *take_address(void *address, char *text) {
    return address_parse(text, address);
}

struct serve_option_table serve_option_table(struct serve_options *options) {
    return (struct serve_option_table){{
        {0, "http", "ADDR", "serve /debug/pprof/ there", take_address,
         .target = &options->addresses[PROTOCOL_HTTP]},
        {0, "grpc", "ADDR", "serve the gRPC ProfileService there", take_address,
         .target = &options->addresses[PROTOCOL_GRPC]},
        {0, "tls-cert", "FILE", "use TLS, with this certificate chain (PEM)", take_text,
         .target = &options->certificate},
        {0, "tls-key", "FILE", "the certificate's private key (PEM)", take_text,
         .target = &options->key},
        {0, "token-file", "FILE",
         "require the bearer token in this file; " TOKEN_VARIABLE "\nin the environment does too",
         take_text, .target = &options->token_file},
        {0, "insecure", NULL, "allow a network address without TLS and a token", take_switch,
         .target = &options->is_insecure},
        {0, "expose-env", NULL, "let clients read the program's environment", take_switch,
         .target = &options->exposes_environment},
        {0},
    }};
}
