/* What every request that prof makes with libcurl has in common. */
#pragma once

#include <curl/curl.h>

/* `cacert` is a PEM file to trust in place of the system's. It and `bearer_token` may be NULL. */
void http_client_prepare(CURL *curl, const char *url, const char *cacert, const char *bearer_token);
