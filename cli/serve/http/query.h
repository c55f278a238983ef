/* A request's parameters, read as leniently as Go reads them. Of several, the first counts. */
#pragma once

#include <event2/http.h>
#include <stdint.h>

enum { QUERY_VALUE_SIZE = 64 };

/* As it was sent; "" if there is none. */
const char *query_whole(const struct evhttp_request *request);

/* Decoded; "" if it is missing. */
const char *query_value(const struct evhttp_request *request, const char *name,
                        char value[QUERY_VALUE_SIZE]);

/* 0 if it is missing or is no whole number. */
int64_t query_integer(const struct evhttp_request *request, const char *name);

/* `seconds`, or the default if that is missing, malformed or not above 0. */
int64_t query_seconds_ns(const struct evhttp_request *request, int default_seconds);

/* The same, where a fraction is malformed. */
int64_t query_whole_seconds_ns(const struct evhttp_request *request, int default_seconds);
