/* Passes each secret on, under its label in the SSLKEYLOGFILE format. */

#include "shim.h"

#if IS_3
static const char *label_of(mbedtls_ssl_key_export_type type) {
    switch (type) {
    case MBEDTLS_SSL_KEY_EXPORT_TLS12_MASTER_SECRET:
        return "CLIENT_RANDOM";
    case MBEDTLS_SSL_KEY_EXPORT_TLS1_3_CLIENT_EARLY_SECRET:
        return "CLIENT_EARLY_TRAFFIC_SECRET";
    case MBEDTLS_SSL_KEY_EXPORT_TLS1_3_CLIENT_HANDSHAKE_TRAFFIC_SECRET:
        return "CLIENT_HANDSHAKE_TRAFFIC_SECRET";
    case MBEDTLS_SSL_KEY_EXPORT_TLS1_3_SERVER_HANDSHAKE_TRAFFIC_SECRET:
        return "SERVER_HANDSHAKE_TRAFFIC_SECRET";
    case MBEDTLS_SSL_KEY_EXPORT_TLS1_3_CLIENT_APPLICATION_TRAFFIC_SECRET:
        return "CLIENT_TRAFFIC_SECRET_0";
    case MBEDTLS_SSL_KEY_EXPORT_TLS1_3_SERVER_APPLICATION_TRAFFIC_SECRET:
        return "SERVER_TRAFFIC_SECRET_0";
    default:
        return NULL;
    }
}

static void export_key(void *context, mbedtls_ssl_key_export_type type, const unsigned char *secret,
                       size_t len, const unsigned char client_random[32],
                       const unsigned char server_random[32], mbedtls_tls_prf_types prf) {
    struct config *config = context;
    const char *label = label_of(type);
    if (label != NULL)
        config->log_key(config->log, label, client_random, secret, len);
}

void mbedtls_shim_log_keys(mbedtls_ssl_context *ssl, struct config *config) {
    mbedtls_ssl_set_export_keys_cb(ssl, export_key, config);
}
#else
enum { MASTER_SECRET_BYTES = 48 };

static int export_key(void *context, const unsigned char *master, const unsigned char *key_block,
                      size_t mac_len, size_t key_len, size_t iv_len,
                      const unsigned char client_random[32], const unsigned char server_random[32],
                      mbedtls_tls_prf_types prf) {
    struct config *config = context;
    config->log_key(config->log, "CLIENT_RANDOM", client_random, master, MASTER_SECRET_BYTES);
    return 0;
}

void mbedtls_shim_log_keys(mbedtls_ssl_context *ssl, struct config *config) {
    mbedtls_ssl_conf_export_keys_ext_cb(&config->ssl, export_key, config);
}
#endif
