/* The shim hides the library's structures from Rust, and the differences between its versions.
 * src/ffi.rs declares its functions. Each returns 0 or an error of Mbed TLS, unless it says more. */

/* The library's own header, which opens its private fields. */
#include "common.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "mbedtls/error.h"
#include "mbedtls/ssl.h"
#include "mbedtls/ssl_cache.h"
#include "mbedtls/ssl_cookie.h"
#include "mbedtls/ssl_ticket.h"
#include "mbedtls/version.h"

#define IS_3 (MBEDTLS_VERSION_MAJOR == 3)

#if IS_3
#include "ssl_misc.h"
#else
#include "mbedtls/ssl_internal.h"
#endif

#define TRY(call)                                                                                  \
    do {                                                                                           \
        int error = (call);                                                                        \
        if (error != 0)                                                                            \
            return error;                                                                          \
    } while (0)

enum { TLS_1_3 = 0x0304, MOST_GROUPS = 8 };

/* Takes one line of a key log. The random has 32 bytes. */
typedef void log_key(void *log, const char *label, const uint8_t *client_random,
                     const uint8_t *secret, size_t len);

/* One end's settings, and everything that the library only borrows for them. */
struct config {
    mbedtls_ssl_config ssl;
    uint16_t version;
    /* Each list ends with a zero. */
    int suites[2];
    const char *protocols[2];
#if IS_3
    uint16_t groups[MOST_GROUPS + 1];
#else
    mbedtls_ecp_group_id groups[MOST_GROUPS + 1];
#endif
    mbedtls_x509_crt chain;
    mbedtls_pk_context key;
    mbedtls_x509_crt anchors;
    mbedtls_ssl_cookie_ctx cookies;
    mbedtls_ssl_ticket_context tickets;
    mbedtls_ssl_cache_context cache;
    /* A client that resumes keeps its latest session. */
    bool keeps_session;
    bool has_session;
    mbedtls_ssl_session session;
    /* How many connections it has made. */
    uint64_t connections;
    log_key *log_key;
    void *log;
};

int mbedtls_shim_random(void *unused, unsigned char *bytes, size_t len);
void mbedtls_shim_forget_session(struct config *config);
void mbedtls_shim_log_keys(mbedtls_ssl_context *ssl, struct config *config);

/* From src/surroundings.rs. */
bool wiretoll_mbedtls_fill_random(uint8_t *bytes, size_t len);
int64_t wiretoll_mbedtls_milliseconds(void);
