/* One end's settings. The library copies what it is given here, except the name for ALPN. */

#include "shim.h"

/* Weak algorithms are here to be measured. */
static const mbedtls_x509_crt_profile ANY_CERTIFICATE = {
    .allowed_mds = UINT32_MAX,
    .allowed_pks = UINT32_MAX,
    .allowed_curves = UINT32_MAX,
    .rsa_min_bitlen = 1024,
};

/* NULL if there is no memory. */
struct config *mbedtls_shim_config_new(log_key *log_key, void *log) {
    struct config *config = calloc(1, sizeof *config);
    if (config == NULL)
        return NULL;
    mbedtls_ssl_config_init(&config->ssl);
    mbedtls_x509_crt_init(&config->chain);
    mbedtls_pk_init(&config->key);
    mbedtls_x509_crt_init(&config->anchors);
    mbedtls_ssl_cookie_init(&config->cookies);
    mbedtls_ssl_ticket_init(&config->tickets);
    mbedtls_ssl_cache_init(&config->cache);
    mbedtls_ssl_session_init(&config->session);
    config->log_key = log_key;
    config->log = log;
    return config;
}

void mbedtls_shim_config_free(struct config *config) {
    mbedtls_ssl_session_free(&config->session);
    mbedtls_ssl_cache_free(&config->cache);
    mbedtls_ssl_ticket_free(&config->tickets);
    mbedtls_ssl_cookie_free(&config->cookies);
    mbedtls_x509_crt_free(&config->anchors);
    mbedtls_pk_free(&config->key);
    mbedtls_x509_crt_free(&config->chain);
    mbedtls_ssl_config_free(&config->ssl);
    free(config);
}

static bool is_server(const struct config *config) {
    return config->ssl.endpoint == MBEDTLS_SSL_IS_SERVER;
}

static int set_version(struct config *config, uint16_t version) {
    config->version = version;
#if IS_3
    if (version != MBEDTLS_SSL_VERSION_TLS1_2 && version != MBEDTLS_SSL_VERSION_TLS1_3)
        return MBEDTLS_ERR_SSL_BAD_CONFIG;
    mbedtls_ssl_conf_min_tls_version(&config->ssl, version);
    mbedtls_ssl_conf_max_tls_version(&config->ssl, version);
#else
    if (version == TLS_1_3)
        return MBEDTLS_ERR_SSL_BAD_CONFIG;
    mbedtls_ssl_conf_min_version(&config->ssl, version >> 8, version & 0xff);
    mbedtls_ssl_conf_max_version(&config->ssl, version >> 8, version & 0xff);
#endif
    return 0;
}

/* Comes before every other setting. */
int mbedtls_shim_set_protocol(struct config *config, bool serves, bool is_dtls, uint16_t version,
                              uint16_t suite) {
    mbedtls_ssl_config *ssl = &config->ssl;
    int endpoint = serves ? MBEDTLS_SSL_IS_SERVER : MBEDTLS_SSL_IS_CLIENT;
    int transport = is_dtls ? MBEDTLS_SSL_TRANSPORT_DATAGRAM : MBEDTLS_SSL_TRANSPORT_STREAM;
    if (mbedtls_ssl_ciphersuite_from_id(suite) == NULL)
        return MBEDTLS_ERR_SSL_BAD_CONFIG;
#if IS_3
    if (psa_crypto_init() != PSA_SUCCESS)
        return MBEDTLS_ERR_SSL_INTERNAL_ERROR;
#endif
    TRY(mbedtls_ssl_config_defaults(ssl, endpoint, transport, MBEDTLS_SSL_PRESET_DEFAULT));
    TRY(set_version(config, version));
    config->suites[0] = suite;
    mbedtls_ssl_conf_ciphersuites(ssl, config->suites);
    mbedtls_ssl_conf_rng(ssl, mbedtls_shim_random, NULL);
    mbedtls_ssl_conf_authmode(ssl, MBEDTLS_SSL_VERIFY_NONE);
    mbedtls_ssl_conf_cert_profile(ssl, &ANY_CERTIFICATE);
    mbedtls_ssl_conf_session_tickets(ssl, MBEDTLS_SSL_SESSION_TICKETS_DISABLED);
    if (is_dtls && serves) {
        TRY(mbedtls_ssl_cookie_setup(&config->cookies, mbedtls_shim_random, NULL));
        mbedtls_ssl_conf_dtls_cookies(ssl, mbedtls_ssl_cookie_write, mbedtls_ssl_cookie_check,
                                      &config->cookies);
    }
    return 0;
}

/* How TLS 1.3 may get its keys. */
void mbedtls_shim_set_exchanges(struct config *config, bool by_key_alone, bool by_key_and_group,
                                bool by_certificate) {
#if IS_3
    int modes = 0;
    if (by_key_alone)
        modes |= MBEDTLS_SSL_TLS1_3_KEY_EXCHANGE_MODE_PSK;
    if (by_key_and_group)
        modes |= MBEDTLS_SSL_TLS1_3_KEY_EXCHANGE_MODE_PSK_EPHEMERAL;
    if (by_certificate)
        modes |= MBEDTLS_SSL_TLS1_3_KEY_EXCHANGE_MODE_EPHEMERAL;
    mbedtls_ssl_conf_tls13_key_exchange_modes(&config->ssl, modes);
#endif
}

int mbedtls_shim_set_groups(struct config *config, const uint16_t *groups, size_t count) {
    if (count > MOST_GROUPS)
        return MBEDTLS_ERR_SSL_BAD_CONFIG;
#if IS_3
    memcpy(config->groups, groups, count * sizeof *groups);
    mbedtls_ssl_conf_groups(&config->ssl, config->groups);
#else
    for (size_t at = 0; at < count; at++) {
        const mbedtls_ecp_curve_info *curve = mbedtls_ecp_curve_info_from_tls_id(groups[at]);
        if (curve == NULL)
            return MBEDTLS_ERR_SSL_BAD_CONFIG;
        config->groups[at] = curve->grp_id;
    }
    mbedtls_ssl_conf_curves(&config->ssl, config->groups);
#endif
    return 0;
}

int mbedtls_shim_set_field(struct config *config, const uint8_t *prime, size_t prime_len,
                           const uint8_t *generator, size_t generator_len) {
    return mbedtls_ssl_conf_dh_param_bin(&config->ssl, prime, prime_len, generator, generator_len);
}

/* The length of PEM counts its closing zero. */
int mbedtls_shim_set_identity(struct config *config, const char *chain, const char *key) {
    int unread = mbedtls_x509_crt_parse(&config->chain, (const uint8_t *) chain, strlen(chain) + 1);
    if (unread != 0)
        return unread < 0 ? unread : MBEDTLS_ERR_X509_CERT_UNKNOWN_FORMAT;
#if IS_3
    TRY(mbedtls_pk_parse_key(&config->key, (const uint8_t *) key, strlen(key) + 1, NULL, 0,
                             mbedtls_shim_random, NULL));
#else
    TRY(mbedtls_pk_parse_key(&config->key, (const uint8_t *) key, strlen(key) + 1, NULL, 0));
#endif
    return mbedtls_ssl_conf_own_cert(&config->ssl, &config->chain, &config->key);
}

/* The library trusts a leaf for its own sake only if it is self-signed. A user's file may hold a
 * leaf alone. */
static int trust_anchor(void *anchors, mbedtls_x509_crt *given, int depth, uint32_t *faults) {
    for (const mbedtls_x509_crt *anchor = anchors; anchor != NULL; anchor = anchor->next) {
        if (anchor->raw.len == given->raw.len
            && memcmp(anchor->raw.p, given->raw.p, given->raw.len) == 0)
            *faults &= ~MBEDTLS_X509_BADCERT_NOT_TRUSTED;
    }
    return 0;
}

int mbedtls_shim_set_anchors(struct config *config, const char *pem) {
    /* A system's bundle may hold some that the library cannot read. They are left out. */
    int unread = mbedtls_x509_crt_parse(&config->anchors, (const uint8_t *) pem, strlen(pem) + 1);
    if (unread < 0)
        return unread;
    mbedtls_ssl_conf_ca_chain(&config->ssl, &config->anchors, NULL);
    mbedtls_ssl_conf_verify(&config->ssl, trust_anchor, &config->anchors);
    mbedtls_ssl_conf_authmode(&config->ssl, MBEDTLS_SSL_VERIFY_REQUIRED);
    return 0;
}

int mbedtls_shim_set_psk(struct config *config, const uint8_t *key, size_t key_len,
                         const uint8_t *identity, size_t identity_len) {
    return mbedtls_ssl_conf_psk(&config->ssl, key, key_len, identity, identity_len);
}

int mbedtls_shim_set_alpn(struct config *config, const char *name) {
    config->protocols[0] = name;
    return mbedtls_ssl_conf_alpn_protocols(&config->ssl, config->protocols);
}

void mbedtls_shim_resume_by_id(struct config *config, uint32_t lifetime_s) {
    config->keeps_session = !is_server(config);
    mbedtls_ssl_cache_set_timeout(&config->cache, lifetime_s);
    mbedtls_ssl_conf_session_cache(&config->ssl, &config->cache, mbedtls_ssl_cache_get,
                                   mbedtls_ssl_cache_set);
}

int mbedtls_shim_resume_by_ticket(struct config *config, uint32_t lifetime_s,
                                  uint32_t early_bytes) {
    mbedtls_ssl_config *ssl = &config->ssl;
    if (is_server(config)) {
        TRY(mbedtls_ssl_ticket_setup(&config->tickets, mbedtls_shim_random, NULL,
                                     MBEDTLS_CIPHER_AES_128_GCM, lifetime_s));
        mbedtls_ssl_conf_session_tickets_cb(ssl, mbedtls_ssl_ticket_write, mbedtls_ssl_ticket_parse,
                                            &config->tickets);
    } else {
        config->keeps_session = true;
        mbedtls_ssl_conf_session_tickets(ssl, MBEDTLS_SSL_SESSION_TICKETS_ENABLED);
    }
#if IS_3
    /* Without this a TLS 1.3 client throws its tickets away. */
    mbedtls_ssl_conf_tls13_enable_signal_new_session_tickets(
        ssl, MBEDTLS_SSL_TLS1_3_SIGNAL_NEW_SESSION_TICKETS_ENABLED);
    if (early_bytes > 0) {
        mbedtls_ssl_conf_early_data(ssl, MBEDTLS_SSL_EARLY_DATA_ENABLED);
        mbedtls_ssl_conf_max_early_data_size(ssl, early_bytes);
    }
#endif
    return 0;
}

void mbedtls_shim_forget_session(struct config *config) {
    mbedtls_ssl_session_free(&config->session);
    mbedtls_ssl_session_init(&config->session);
    config->has_session = false;
}

/* Of the id that this end asks its peer to send. */
int mbedtls_shim_set_id_length(struct config *config, size_t len) {
#if IS_3
    return mbedtls_ssl_conf_cid(&config->ssl, len, MBEDTLS_SSL_UNEXPECTED_CID_IGNORE);
#else
    return MBEDTLS_ERR_SSL_FEATURE_UNAVAILABLE;
#endif
}
