#include "shim.h"

/* What a call may return besides a length, or an error of the library's. src/ffi.rs repeats them. */
enum {
    /* The call got somewhere, or ran out of input. It is to be made again. */
    AGAIN = -0x10000,
    /* A server has early data to read before its handshake goes on. */
    HAS_EARLY_DATA = -0x10001,
    /* What is to be written must wait for the end of the handshake. */
    NOT_EARLY = -0x10002,
};

struct connection {
    mbedtls_ssl_context ssl;
    struct config *config;
    /* Stands for the client's address in a DTLS cookie, as a connection has only one. */
    uint64_t number;
    /* A server has written before the client's Finished. */
    bool has_answered_early;
};

int mbedtls_shim_expect_hello(struct connection *connection);
int mbedtls_shim_keep_session(struct connection *connection);
