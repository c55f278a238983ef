/* What `prof serve` allows its clients, over either protocol. docs/remote.md states these. */
#pragma once

enum {
    LONGEST_RECORDING_S = 3600,
    LARGEST_HEADERS = 16 << 10,
    LARGEST_REQUEST = 1 << 20, /* An HTTP body or a gRPC message. */
    MOST_CONNECTIONS = 256,    /* On each address. */
    /* For a client to send a whole request, or to take more of a reply. */
    IDLE_PATIENCE_S = 20,

    /* A collector has 64 windows and takes 128 connections. The rest stay the user's. */
    MOST_RECORDINGS = 56,
    MOST_COLLECTOR_CONNECTIONS = 96,
    COLLECTOR_PATIENCE_S = 60, /* On top of a recording's own time. */

    MOST_JOBS = 4,
    JOB_PATIENCE_S = 60, /* Without output. */
};
