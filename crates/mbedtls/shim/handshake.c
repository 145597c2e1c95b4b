/* The handshake, a step at a time, and the early data that may go with it. */

#include "connection.h"

/* The public-key work of a client's step. src/step.rs repeats the numbers. */
enum { NO_WORK, MAKE_SHARE, AGREE, CHECK_CHAIN, CHECK_SIGNATURE, EXCHANGE_KEYS, SIGN };

bool mbedtls_shim_is_established(const struct connection *connection) {
    return connection->ssl.state == MBEDTLS_SSL_HANDSHAKE_OVER;
}

/* Up to TLS 1.2 a client passes through every state, whether or not its message comes. */
static int work_up_to_1_2(struct connection *connection, int state) {
    mbedtls_ssl_context *ssl = &connection->ssl;
    const mbedtls_ssl_ciphersuite_t *suite =
        mbedtls_ssl_ciphersuite_from_id(connection->config->suites[0]);
    switch (state) {
    case MBEDTLS_SSL_SERVER_CERTIFICATE:
        return mbedtls_ssl_ciphersuite_uses_srv_cert(suite) ? CHECK_CHAIN : NO_WORK;
    case MBEDTLS_SSL_SERVER_KEY_EXCHANGE:
        return mbedtls_ssl_ciphersuite_has_pfs(suite) ? CHECK_SIGNATURE : NO_WORK;
    case MBEDTLS_SSL_CLIENT_KEY_EXCHANGE:
        return EXCHANGE_KEYS;
    case MBEDTLS_SSL_CERTIFICATE_VERIFY: {
#if IS_3
        bool is_asked = ssl->handshake->client_auth;
#else
        bool is_asked = ssl->client_auth;
#endif
        return is_asked && mbedtls_ssl_own_cert(ssl) != NULL ? SIGN : NO_WORK;
    }
    default:
        return NO_WORK;
    }
}

#if IS_3
static int work_in_1_3(mbedtls_ssl_context *ssl, int state) {
    switch (state) {
    case MBEDTLS_SSL_CLIENT_HELLO:
        return mbedtls_ssl_conf_tls13_is_some_ephemeral_enabled(ssl) ? MAKE_SHARE : NO_WORK;
    case MBEDTLS_SSL_SERVER_HELLO:
        if (ssl->state != MBEDTLS_SSL_ENCRYPTED_EXTENSIONS)
            return NO_WORK; /* It was a HelloRetryRequest. */
        return mbedtls_ssl_tls13_key_exchange_mode_with_ephemeral(ssl) ? AGREE : NO_WORK;
    case MBEDTLS_SSL_SERVER_CERTIFICATE:
        return CHECK_CHAIN;
    case MBEDTLS_SSL_CERTIFICATE_VERIFY:
        return CHECK_SIGNATURE;
    case MBEDTLS_SSL_CLIENT_CERTIFICATE_VERIFY:
        return SIGN;
    default:
        return NO_WORK;
    }
}

static int step_in_1_3(struct connection *connection) {
    mbedtls_ssl_context *ssl = &connection->ssl;
    int state = ssl->state;
    uint8_t next_record[sizeof ssl->cur_out_ctr];
    memcpy(next_record, ssl->cur_out_ctr, sizeof next_record);
    int result = mbedtls_ssl_handshake_step(ssl);
    if (result == MBEDTLS_ERR_SSL_RECEIVED_EARLY_DATA)
        return HAS_EARLY_DATA;
    if (result == MBEDTLS_ERR_SSL_RECEIVED_NEW_SESSION_TICKET)
        return mbedtls_shim_keep_session(connection);
    TRY(result);
    /* This step takes the application's keys into use, and numbers their records from 0. */
    if (state == MBEDTLS_SSL_HANDSHAKE_WRAPUP && connection->has_answered_early)
        memcpy(ssl->cur_out_ctr, next_record, sizeof next_record);
    return ssl->conf->endpoint == MBEDTLS_SSL_IS_CLIENT ? work_in_1_3(ssl, state) : NO_WORK;
}

/* Mbed TLS holds a server's answer to early data back until the client's Finished, which would
 * give away the round trip that 0-RTT saves. Common servers answer at once (RFC 8446, 4.4.4), so
 * this one is made to. It has the keys, and sends no more of its handshake. */
static int answer_early(struct connection *connection, const uint8_t *bytes, size_t len) {
    mbedtls_ssl_context *ssl = &connection->ssl;
    int state = ssl->state;
    if (state != MBEDTLS_SSL_END_OF_EARLY_DATA && state != MBEDTLS_SSL_CLIENT_FINISHED)
        return NOT_EARLY;
    if (!ssl->handshake->early_data_accepted)
        return NOT_EARLY;
    if (!connection->has_answered_early)
        mbedtls_ssl_set_outbound_transform(ssl, ssl->transform_application);
    connection->has_answered_early = true;
    ssl->state = MBEDTLS_SSL_HANDSHAKE_OVER;
    int result = mbedtls_ssl_write(ssl, bytes, len);
    ssl->state = state;
    return result;
}
#endif

static int step_up_to_1_2(struct connection *connection) {
    mbedtls_ssl_context *ssl = &connection->ssl;
    int state = ssl->state;
    int result = mbedtls_ssl_handshake_step(ssl);
    if (result == MBEDTLS_ERR_SSL_HELLO_VERIFY_REQUIRED) {
        /* A server has sent its cookie, and starts again with the hello that returns it. */
        TRY(mbedtls_ssl_session_reset(ssl));
        return mbedtls_shim_expect_hello(connection);
    }
    TRY(result);
    if (ssl->conf->endpoint == MBEDTLS_SSL_IS_SERVER)
        return NO_WORK;
    if (mbedtls_shim_is_established(connection))
        return mbedtls_shim_keep_session(connection);
    return work_up_to_1_2(connection, state);
}

/* Returns the step's work. */
int mbedtls_shim_step(struct connection *connection) {
#if IS_3
    bool is_1_3 = connection->config->version == TLS_1_3;
    int result = is_1_3 ? step_in_1_3(connection) : step_up_to_1_2(connection);
#else
    int result = step_up_to_1_2(connection);
#endif
    return result == MBEDTLS_ERR_SSL_WANT_READ ? AGAIN : result;
}

/* Once a step has returned HAS_EARLY_DATA. Returns a length. */
int mbedtls_shim_read_early(struct connection *connection, uint8_t *buffer, size_t room) {
#if IS_3
    return mbedtls_ssl_read_early_data(&connection->ssl, buffer, room);
#else
    return MBEDTLS_ERR_SSL_FEATURE_UNAVAILABLE;
#endif
}

/* Once the handshake waits for input. Returns how much was taken. */
int mbedtls_shim_write_early(struct connection *connection, const uint8_t *bytes, size_t len) {
#if IS_3
    mbedtls_ssl_context *ssl = &connection->ssl;
    if (connection->config->version != TLS_1_3)
        return NOT_EARLY;
    if (ssl->conf->endpoint == MBEDTLS_SSL_IS_SERVER)
        return answer_early(connection, bytes, len);
    if (ssl->state != MBEDTLS_SSL_SERVER_HELLO)
        return NOT_EARLY;
    int result = mbedtls_ssl_write_early_data(ssl, bytes, len);
    return result == MBEDTLS_ERR_SSL_CANNOT_WRITE_EARLY_DATA ? NOT_EARLY : result;
#else
    return NOT_EARLY;
#endif
}

/* For a client, after the handshake. */
bool mbedtls_shim_was_early_data_taken(struct connection *connection) {
#if IS_3
    int status = mbedtls_ssl_get_early_data_status(&connection->ssl);
    return status == MBEDTLS_SSL_EARLY_DATA_STATUS_ACCEPTED;
#else
    return false;
#endif
}
