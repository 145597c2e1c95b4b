/* Where this build departs from the default configuration of Mbed TLS 3.6 or 2.28. Whatever decides
 * the bytes that a client sends is left as it is, since most firmware leaves it so too. */

/* Sockets, files, timers, time and randomness are supplied. */
#undef MBEDTLS_NET_C
#undef MBEDTLS_FS_IO
#undef MBEDTLS_PSA_ITS_FILE_C
#undef MBEDTLS_PSA_CRYPTO_STORAGE_C
#undef MBEDTLS_TIMING_C
#undef MBEDTLS_ENTROPY_C
#define MBEDTLS_NO_PLATFORM_ENTROPY
#include <time.h>
time_t mbedtls_shim_seconds(time_t *into);
#define MBEDTLS_PLATFORM_TIME_MACRO mbedtls_shim_seconds

/* A user's own chain may have expired, and a simulation has its own calendar. */
#undef MBEDTLS_HAVE_TIME_DATE

/* A client that starts again from the same port is found out before its hello gets here. */
#undef MBEDTLS_SSL_DTLS_CLIENT_PORT_REUSE

/* All threads share one store of keys. */
#define MBEDTLS_THREADING_C
#define MBEDTLS_THREADING_PTHREAD

/* What TLS does not use here, and would only take time to compile. */
#undef MBEDTLS_CERTS_C
#undef MBEDTLS_CMAC_C
#undef MBEDTLS_DEBUG_C
#undef MBEDTLS_ECJPAKE_C
#undef MBEDTLS_LMS_C
#undef MBEDTLS_NIST_KW_C
#undef MBEDTLS_PKCS7_C
#undef MBEDTLS_RIPEMD160_C
#undef MBEDTLS_SELF_TEST
#undef MBEDTLS_SHA3_C
#undef MBEDTLS_SSL_CONTEXT_SERIALIZATION
#undef MBEDTLS_X509_CREATE_C
#undef MBEDTLS_X509_CRL_PARSE_C
#undef MBEDTLS_X509_CRT_WRITE_C
#undef MBEDTLS_X509_CSR_PARSE_C
#undef MBEDTLS_X509_CSR_WRITE_C

/* Of the two versions, only 3.6 has TLS 1.3. */
#if defined(MBEDTLS_SSL_PROTO_TLS1_3)
#define MBEDTLS_PSA_CRYPTO_EXTERNAL_RNG
#define MBEDTLS_PLATFORM_MS_TIME_ALT
#define MBEDTLS_SSL_EARLY_DATA
/* By default a server refuses a ticket if it and the hello spent over 6 s on their way, which a
 * slow radio exceeds. Common servers refuse only the early data then. In milliseconds. */
#define MBEDTLS_SSL_TLS1_3_TICKET_AGE_TOLERANCE 600000
#else
#undef MBEDTLS_PSA_CRYPTO_C
#define MBEDTLS_ARIA_C
#endif
