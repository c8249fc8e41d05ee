/* Loads the daemon's certificate and its trust in clients, and verifies a client's certificate. */
#include "config/tls.h"

#include <gnutls/x509.h>
#include <unistd.h>

#include "base/clock.h"

static bool succeeded(int result, enum error_code code, const char *what, struct error *error)
{
    if (result >= 0) {
        return true;
    }
    return error_set(error, result == GNUTLS_E_MEMORY_ERROR ? ERROR_NO_MEMORY : code, "%s: %s",
                     what, gnutls_strerror(result));
}

/* GnuTLS says neither which file it could not read, nor why. */
static bool readable(const char *path, struct error *error)
{
    if (access(path, R_OK) != 0) {
        return error_system(error, path);
    }
    return true;
}

/* The caller frees `*parsed`, also after a failure. */
static int parse_certificate(const gnutls_datum_t *encoded, gnutls_x509_crt_t *parsed)
{
    *parsed = NULL;
    int result = gnutls_x509_crt_init(parsed);
    return result < 0 ? result : gnutls_x509_crt_import(*parsed, encoded, GNUTLS_X509_FMT_DER);
}

static bool load_own(struct tls *tls, struct error *error)
{
    const char *key = tls->key ? tls->key : tls->certificate;
    gnutls_datum_t encoded;
    gnutls_x509_crt_t parsed = NULL;

    if (!readable(tls->certificate, error)) {
        return false;
    }
    if (!readable(key, error)) {
        return false;
    }
    int result = gnutls_certificate_set_x509_key_file(tls->credentials, tls->certificate, key,
                                                      GNUTLS_X509_FMT_PEM);
    if (result >= 0) {
        result = gnutls_certificate_get_crt_raw(tls->credentials, 0, 0, &encoded);
    }
    if (result >= 0) {
        result = parse_certificate(&encoded, &parsed);
    }
    if (result >= 0) {
        tls->expires = gnutls_x509_crt_get_expiration_time(parsed) * SECOND;
    }
    gnutls_x509_crt_deinit(parsed);
    return succeeded(result, ERROR_INVALID, "certificate and key", error);
}

static bool load_with(int (*load)(gnutls_certificate_credentials_t, const char *,
                                  gnutls_x509_crt_fmt_t),
                      struct tls *tls, const char *path, struct error *error)
{
    if (!path) {
        return true;
    }
    if (!readable(path, error)) {
        return false;
    }
    int count = load(tls->credentials, path, GNUTLS_X509_FMT_PEM);
    return succeeded(count == 0 ? GNUTLS_E_NO_CERTIFICATE_FOUND : count, ERROR_INVALID, path,
                     error);
}

bool tls_load(struct tls *tls, struct error *error)
{
    if (tls->client_crl && !tls->client_ca) {
        return error_set(error, ERROR_INVALID, "\"client_crl\" needs \"client_ca\"");
    }
    if (!tls->certificate) {
        if (tls->key || tls->client_ca) {
            return error_set(error, ERROR_INVALID, "\"certificate\" is missing");
        }
        return true;
    }
    if (gnutls_certificate_allocate_credentials(&tls->credentials) < 0) {
        tls->credentials = NULL;
        return error_no_memory(error);
    }
    /* Otherwise a list from the wrong authority would silently revoke nothing. */
    gnutls_certificate_set_flags(tls->credentials, GNUTLS_CERTIFICATE_VERIFY_CRLS);
    if (!load_own(tls, error)) {
        return false;
    }
    if (!load_with(gnutls_certificate_set_x509_trust_file, tls, tls->client_ca, error)) {
        return false;
    }
    return load_with(gnutls_certificate_set_x509_crl_file, tls, tls->client_crl, error);
}

void tls_fini(struct tls *tls)
{
    if (tls->credentials) {
        gnutls_certificate_free_credentials(tls->credentials);
    }
}

bool tls_attach(const struct tls *tls, gnutls_session_t session)
{
    /* Requested and not required, so that readers need none and a refusal can say why. */
    gnutls_certificate_server_set_request(session, tls->client_ca ? GNUTLS_CERT_REQUEST
                                                                  : GNUTLS_CERT_IGNORE);
    return gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials) >= 0;
}

static bool verify_client(gnutls_session_t session, struct error *error)
{
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID,
                                     (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0};
    unsigned faults;
    gnutls_datum_t reason;

    if (!succeeded(gnutls_certificate_verify_peers(session, &purpose, 1, &faults),
                   ERROR_UNAUTHENTICATED, "the client certificate", error)) {
        return false;
    }
    if (faults == 0) {
        return true;
    }
    if (gnutls_certificate_verification_status_print(faults, GNUTLS_CRT_X509, &reason, 0) < 0) {
        return error_no_memory(error);
    }
    error_format(error, ERROR_UNAUTHENTICATED, "the client certificate is refused: %s",
                 (const char *)reason.data);
    gnutls_free(reason.data);
    return false;
}

bool tls_client_name(gnutls_session_t session, char name[LABEL_MAX_BYTES + 1], struct error *error)
{
    unsigned count = 0;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &count);
    size_t size = LABEL_MAX_BYTES + 1;
    gnutls_x509_crt_t parsed;

    if (!chain || count == 0) {
        return error_set(error, ERROR_UNAUTHENTICATED,
                         "an upload needs a client certificate that names its device");
    }
    if (!verify_client(session, error)) {
        return false;
    }
    int result = parse_certificate(&chain[0], &parsed);
    if (result >= 0) {
        result =
            gnutls_x509_crt_get_dn_by_oid(parsed, GNUTLS_OID_X520_COMMON_NAME, 0, 0, name, &size);
    }
    gnutls_x509_crt_deinit(parsed);
    return succeeded(result, ERROR_UNAUTHENTICATED, "the client certificate's common name", error);
}
