/* The secret that clients send as `Authorization: Bearer TOKEN` or, since pprof and browsers can
 * do only that, as the password of any user in basic authentication. */
#pragma once

#include <openssl/sha.h>
#include <stdbool.h>

/* Not LIBPROF_..., since those are a host's settings. */
#define TOKEN_VARIABLE "PROF_TOKEN"

struct token {
    bool is_set;
    unsigned char digest[SHA256_DIGEST_LENGTH];
};

/* Sets `*text`, from malloc, to the first line of `path` or, if that is NULL, to TOKEN_VARIABLE's
 * value; NULL if there is neither. Complains and returns false if it is unfit for a header. */
bool token_read(const char *path, char **text);

/* The same, and takes the variable out of the environment, so that no child gets it. */
bool token_load(struct token *token, const char *path);

/* `authorization` is the header's value, or NULL. The time taken tells nothing of the token. */
bool token_matches(const struct token *token, const char *authorization);
