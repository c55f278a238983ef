/* A client's connection to a ProfileService, and the calls on it. */
#pragma once

#include "cli/grpc/framing.h"
#include "cli/remote.h"

struct channel;

/* Complains and returns NULL unless the service at `url` answers a Ping. */
struct channel *channel_open(const char *url, const struct remote_options *options);

/* Cancels the calls that are still under way. */
void channel_close(struct channel *channel);

/* A call of one method. It belongs to its channel. */
struct exchange {
    ProtobufCMessage *response; /* Of a method that has just one. */
    struct evbuffer *content;   /* Of a method that sends FileChunks. */
    bool is_over;
    int64_t quiet_ns; /* How long nothing has come. */
    int64_t delay_ns; /* How long that is no cause for worry. */
};

/* `request` is NULL for an empty one. */
struct exchange *channel_begin(struct channel *channel, const char *method,
                               const ProtobufCMessage *request, int64_t delay_ns);

/* Lets the calls go on for a moment. A call that stays quiet for too long fails. */
void channel_run(struct channel *channel);

/* Waits until the call is over. Complains and returns false if it has failed. */
bool channel_await(struct channel *channel, struct exchange *exchange);

/* A whole call. Returns the response, which the channel owns; or complains, and returns NULL. */
const void *channel_call(struct channel *channel, const char *method,
                         const ProtobufCMessage *request);
