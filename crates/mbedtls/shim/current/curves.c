/* Stands in for the library's ecp.c, in version 3.6. A month of handshakes spends nearly all its
 * time on multiplying points. So once a simulation has gone on for long, the products come from
 * src/curves.rs, as they would from a chip's accelerator. Real threads use the library's. */

#define mbedtls_ecp_mul own_mul
#define mbedtls_ecp_mul_restartable own_mul_restartable
#define mbedtls_ecp_muladd_restartable own_muladd_restartable
#include "ecp.c"
#undef mbedtls_ecp_mul
#undef mbedtls_ecp_mul_restartable
#undef mbedtls_ecp_muladd_restartable

#include <stdbool.h>

/* src/curves.rs describes them. */
struct product {
    uint16_t group;
    size_t scalar_len;
    size_t point_len;
    uint8_t scalar[MBEDTLS_ECP_MAX_BYTES];
    uint8_t base_scalar[MBEDTLS_ECP_MAX_BYTES];
    uint8_t point[MBEDTLS_ECP_MAX_PT_LEN];
};
_Static_assert(MBEDTLS_ECP_MAX_BYTES == 66, "src/curves.rs repeats this size");
bool wiretoll_mbedtls_borrows_product(void);
bool wiretoll_mbedtls_multiply(struct product *product);

/* result = scalar * point + base_scalar * G, where base_scalar may be NULL. Whatever is unusual
 * returns false, and is left to the library. */
static bool multiply(mbedtls_ecp_group *group, mbedtls_ecp_point *result, const mbedtls_mpi *scalar,
                     const mbedtls_ecp_point *point, const mbedtls_mpi *base_scalar) {
    const mbedtls_ecp_curve_info *curve = mbedtls_ecp_curve_info_from_grp_id(group->id);
    if (!wiretoll_mbedtls_borrows_product() || curve == NULL)
        return false;
    if (mbedtls_ecp_check_privkey(group, scalar) != 0 || mbedtls_ecp_check_pubkey(group, point) != 0)
        return false;
    struct product product = {.group = curve->tls_id, .scalar_len = (group->pbits + 7) / 8};
    if (mbedtls_mpi_write_binary(scalar, product.scalar, product.scalar_len) != 0)
        return false;
    if (base_scalar != NULL
        && mbedtls_mpi_write_binary(base_scalar, product.base_scalar, product.scalar_len) != 0)
        return false;
    if (mbedtls_ecp_point_write_binary(group, point, MBEDTLS_ECP_PF_UNCOMPRESSED,
                                       &product.point_len, product.point, sizeof product.point) != 0)
        return false;
    return wiretoll_mbedtls_multiply(&product)
           && mbedtls_ecp_point_read_binary(group, result, product.point, product.point_len) == 0;
}

int mbedtls_ecp_mul_restartable(mbedtls_ecp_group *group, mbedtls_ecp_point *result,
                                const mbedtls_mpi *scalar, const mbedtls_ecp_point *point,
                                int (*random)(void *, unsigned char *, size_t), void *source,
                                mbedtls_ecp_restart_ctx *restart) {
    if (multiply(group, result, scalar, point, NULL))
        return 0;
    return own_mul_restartable(group, result, scalar, point, random, source, restart);
}

int mbedtls_ecp_mul(mbedtls_ecp_group *group, mbedtls_ecp_point *result, const mbedtls_mpi *scalar,
                    const mbedtls_ecp_point *point, int (*random)(void *, unsigned char *, size_t),
                    void *source) {
    return mbedtls_ecp_mul_restartable(group, result, scalar, point, random, source, NULL);
}

int mbedtls_ecp_muladd_restartable(mbedtls_ecp_group *group, mbedtls_ecp_point *result,
                                   const mbedtls_mpi *base_scalar, const mbedtls_ecp_point *base,
                                   const mbedtls_mpi *scalar, const mbedtls_ecp_point *point,
                                   mbedtls_ecp_restart_ctx *restart) {
    bool is_usual = base == &group->G
                    && mbedtls_ecp_get_type(group) == MBEDTLS_ECP_TYPE_SHORT_WEIERSTRASS;
    if (is_usual && multiply(group, result, scalar, point, base_scalar))
        return 0;
    return own_muladd_restartable(group, result, base_scalar, base, scalar, point, restart);
}
