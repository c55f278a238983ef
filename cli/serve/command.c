/* prof serve. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/serve/server.h"

static int print_help(const struct cli_option *table) {
    fputs("Usage: prof serve TARGET [--http ADDR] [--grpc ADDR] [OPTION...]\n"
          "\n"
          "Serve a running program's profiles as a Go service does, until the program ends.\n"
          "TARGET is a pid or a control FIFO; either stands for its whole tree, merged.\n"
          "ADDR is PORT (on loopback; 0 picks a free one), HOST:PORT or unix:PATH.\n"
          "An address that other machines can reach needs TLS and a token.\n"
          "\n"
          "Examples:\n"
          "  prof serve 1234 --http 6060\n"
          "  go tool pprof 'http://localhost:6060/debug/pprof/profile?seconds=10'\n"
          "  prof serve 1234 --grpc :7070 --tls-cert c.pem --tls-key k.pem --token-file token\n"
          "\n"
          "Options:\n",
          stdout);
    options_print(stdout, table);
    return EXIT_SUCCESS;
}

static int serve(const struct words *operands, const struct serve_options *options) {
    if (operands->count != 1 || !serve_options_have_address(options)) {
        complain("serve needs a target, and --http ADDR or --grpc ADDR; see prof serve --help");
        return EXIT_USAGE;
    }
    server_defer_signals();
    struct server server;
    struct target target;
    int status = server_open(&server, options);
    if (!status && !(target_find(operands->items[0], &target) && server_run(&server, &target)))
        status = EXIT_FAILURE;
    server_close(&server);
    return status;
}

int serve_main(int count, char **arguments) {
    struct serve_options options = {0};
    struct serve_option_table table = serve_option_table(&options);
    struct words operands = {0};
    enum options_outcome outcome =
        options_parse((const struct cli_option *[]){table.rows, NULL}, count, arguments, &operands);
    int status = outcome == OPTIONS_TAKEN       ? serve(&operands, &options)
                 : outcome == OPTIONS_WANT_HELP ? print_help(table.rows)
                                                : EXIT_USAGE;
    free(operands.items);
    return status;
}
