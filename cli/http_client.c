#include "cli/http_client.h"

#include "cli/remote.h"

void http_client_prepare(CURL *curl, const char *url, const char *cacert,
                         const char *bearer_token) {
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    if (remote_is_loopback(url)) /* A proxy would see the token, and has another loopback. */
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (cacert) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, cacert);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (bearer_token) { /* Unlike a header, this does not follow a redirect to another host. */
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, bearer_token);
    }
}
