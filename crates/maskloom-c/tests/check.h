// The few lines of test harness that the C tests share.
#include <maskloom.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                     \
    do {                                                                     \
        if (!(condition)) {                                                  \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);  \
            exit(1);                                                         \
        }                                                                    \
    } while (0)

// Whether a call ended as `kind`, with `words` in its message. Frees the error.
static inline bool ends_as(maskloom_error *error, maskloom_error_kind kind, const char *words) {
    const char *message = maskloom_error_message(error);
    bool right = maskloom_error_get_kind(error) == kind && strstr(message, words);
    if (!right) fprintf(stderr, "got kind %d: %s\n", maskloom_error_get_kind(error), message);
    maskloom_error_free(error);
    return right;
}

#define OK(call) CHECK(ends_as(call, MASKLOOM_ERROR_KIND_NONE, ""))
#define FAILS(call, kind, words) CHECK(ends_as(call, MASKLOOM_ERROR_KIND_##kind, words))
