/* The daemon's certificate, and whom it trusts to name devices. Owned by a configuration. */
#ifndef FLEETPROF_CONFIG_TLS_H
#define FLEETPROF_CONFIG_TLS_H

#include <gnutls/gnutls.h>

#include "base/utf8.h"

struct tls {
    /* Paths of PEM files; each may be NULL. */
    const char *certificate;
    const char *key;
    const char *client_ca;
    const char *client_crl;

    gnutls_certificate_credentials_t credentials; /* NULL without a certificate */
    int64_t expires;
};

/* Reads the files, so it blocks. The caller calls tls_fini() even after a failure. */
bool tls_load(struct tls *tls, struct error *error);
void tls_fini(struct tls *tls);

/* Before the handshake. `tls` must outlive the session. */
bool tls_attach(const struct tls *tls, gnutls_session_t session);
/* After the handshake: verifies the client's certificate and gives its common name. */
bool tls_client_name(gnutls_session_t session, char name[LABEL_MAX_BYTES + 1], struct error *error);

#endif
