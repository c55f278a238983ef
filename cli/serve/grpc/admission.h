/* Decides from a request's headers whether the call goes ahead, and with which method. */
#pragma once

#include "cli/serve/grpc/rpc.h"

enum { MOST_RPCS = 1024, MOST_RPCS_ON_CONNECTION = 128 };

/* Counts the header, and keeps it if the decision needs it. */
void admission_note_header(struct rpc *rpc, const char *name, const char *value);

/* Accepts the call or answers it. A surplus connection is one beyond MOST_CONNECTIONS. */
void admission_decide(struct rpc *rpc, const struct endpoint *endpoint, bool is_surplus);
