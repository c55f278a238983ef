#include "cli/token.h"

#include <ctype.h>
#include <errno.h>
#include <libiberty/libiberty.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "cli/complain.h"

enum { LONGEST_TOKEN = 4096 };

static bool is_fit_for_header(const char *text) {
    size_t length = 0;
    while (isgraph((unsigned char)text[length]))
        length++;
    return length && length <= LONGEST_TOKEN && !text[length];
}

bool token_read(const char *path, char **text) {
    char line[LONGEST_TOKEN + 3];
    const char *found = getenv(TOKEN_VARIABLE);
    *text = NULL;
    if (path) {
        FILE *file = fopen(path, "re");
        if (!file)
            return complain("cannot read %s: %s", path, strerror(errno));
        if (!fgets(line, sizeof line, file))
            *line = '\0';
        fclose(file);
        line[strcspn(line, "\r\n")] = '\0';
        found = line;
    }
    if (found && !is_fit_for_header(found))
        return complain("%s must hold a token: 1 to %d ASCII characters, without spaces",
                        path ? path : TOKEN_VARIABLE, LONGEST_TOKEN);
    *text = found ? xstrdup(found) : NULL;
    return true;
}

bool token_load(struct token *token, const char *path) {
    char *text;
    if (!token_read(path, &text))
        return false;
    token->is_set = text != NULL;
    if (text)
        SHA256((const unsigned char *)text, strlen(text), token->digest);
    free(text);
    return unsetenv(TOKEN_VARIABLE) == 0;
}

/* Digests have one length, so the token's own does not show. */
static bool is_token(const struct token *token, const char *offered) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)offered, strlen(offered), digest);
    return token->is_set && CRYPTO_memcmp(digest, token->digest, sizeof digest) == 0;
}

static bool is_password(const struct token *token, const char *base64) {
    char *credentials = xcalloc(strlen(base64) + 1, 1);
    EVP_DecodeBlock((unsigned char *)credentials, (const unsigned char *)base64,
                    (int)strlen(base64));
    const char *colon = strchr(credentials, ':');
    bool matches = colon && is_token(token, colon + 1);
    free(credentials);
    return matches;
}

static const char *after_scheme(const char *authorization, const char *scheme) {
    bool has_it = authorization && !strncasecmp(authorization, scheme, strlen(scheme));
    return has_it ? authorization + strlen(scheme) : NULL;
}

bool token_matches(const struct token *token, const char *authorization) {
    const char *bearer = after_scheme(authorization, "Bearer "),
               *basic = after_scheme(authorization, "Basic ");
    return bearer ? is_token(token, bearer) : basic && is_password(token, basic);
}
