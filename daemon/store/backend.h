/*
 * All that differs between databases, and how to find and connect to one.
 *
 * A connection serves as its transaction too, and belongs to one thread at a time. A back end may
 * send a statement without waiting for it. A failure then fails all that follows, until settle().
 */
#ifndef FLEETPROF_STORE_BACKEND_H
#define FLEETPROF_STORE_BACKEND_H

#include "store/sql.h"

/* A back end's own connection starts with this. */
struct tx {
    const struct backend *backend;
    int64_t stripe; /* no other connection that writes has the same; see internal.h */
    VEC(struct sql_question) asked;

    /* For its pool. */
    struct tx *next_idle;
    unsigned losses_before;
};

enum connect_mode {
    CONNECT_READER,
    CONNECT_BACKUP, /* reads a database of this release or an older one */
    CONNECT_WRITER, /* creates or migrates the database */
    CONNECT_LANE,   /* writes beside other writers, to a server that one of them has migrated */
    CONNECT_COPY,   /* fills a new file, which is thrown away after any failure */
};

/* What becomes of a statement that nobody waits for. */
enum sql_sending {
    SEND_AND_FORGET,
    SEND_CHANGING_ONE_ROW, /* any other number is ERROR_CONFLICT */
    SEND_CHECKING_SCHEMA,  /* unless it gives one row, a newer release has migrated */
    SEND_AHEAD,            /* for the open() of the same statement to find */
};

struct backend {
    /*
     * Refuses a database of another program, or of a newer release, without changing it. The
     * address must outlive the connection.
     */
    bool (*connect)(const char *address, enum connect_mode mode, struct tx **tx,
                    struct error *error);
    void (*disconnect)(struct tx *tx);
    /* False if the server has hung up, as far as is known without asking it. */
    bool (*is_alive)(struct tx *tx);

    bool (*begin)(struct tx *tx, enum tx_scope scope, struct error *error);
    /* Settles too. It commits nothing after a failure that has yet to be reported. */
    bool (*commit)(struct tx *tx, struct error *error);
    /* Ends the transaction, if there is one. If it cannot, the connection is no longer alive. */
    void (*roll_back)(struct tx *tx);
    /* False also after a failure that ended the transaction. */
    bool (*in_transaction)(struct tx *tx);
    /* Waits for what was sent, and reports and forgets its first failure. */
    bool (*settle)(struct tx *tx, struct error *error);

    /* Text values last only until send() or open() returns, and blobs until close(). */
    bool (*send)(struct tx *tx, struct sql sql, enum sql_sending sending, struct error *error);
    int64_t (*changes)(struct tx *tx);
    /* Sets the query's `statement` and `columns`. These four report failure in the query. */
    void (*open)(struct sql_query *query, struct sql sql);
    bool (*step)(struct sql_query *query);
    /* Has the type that the database gives it. NULL has a 0 and empty bytes. */
    struct sql_value (*column)(struct sql_query *query, int column);
    void (*close)(struct sql_query *query);

    /* Fills the sizes in bytes. */
    bool (*measure)(struct tx *tx, struct usage *usage, struct error *error);
    /* These are NULL where the database looks after itself. */
    bool (*compact)(struct tx *tx, bool *more, struct error *error);
    bool (*check)(struct tx *tx, struct error *error);
    /* For the writer, between transactions. Without `empty` it acts only on a long log. */
    bool (*checkpoint)(struct tx *tx, bool empty, struct error *error);

    /* These are NULL where there is only one daemon. */
    bool (*check_writable)(struct tx *tx, struct error *error);
    /* As store_alone(), on a connection that is in no transaction. */
    bool (*do_alone)(struct tx *tx, const char *name, store_chore *chore, void *context,
                     struct error *error);

    /* Statements. The first three take a build's name, and are NULL where there is one writer. */
    const char *share_build;
    const char *lock_build;     /* those who ask to share it later wait behind this */
    const char *try_lock_build; /* gives 1 or 0 */
    /* These give an id for a new row, and are NULL where waiting for the row's own costs nothing.
     */
    const char *reserve_member;
    const char *reserve_device; /* unless there is one of the name $1 */
    const char *get_last_id;    /* of the table $1 */
    const char *set_last_id;    /* to $2, while the table is empty */

    /* Waiting for it takes a round trip, a query's rows all arrive at once, and it locks rows. */
    bool is_server;
};

extern const struct backend sqlite_backend;
extern const struct backend postgresql_backend;

/* The errors that every back end gives in the same words. */
#define sql_lost_race(error) error_set((error), ERROR_CONFLICT, "another writer came first")
#define sql_wrong_values(sql, error)                                                               \
    error_set((error), ERROR_STORAGE, "database: \"%.80s\" does not take %d values", (sql).text,   \
              (sql).count)

/* The files of schema/, compiled in. Migration n takes a database from version n to n + 1. */
extern const char *const schema_sqlite_migrations[];
extern const char *const schema_postgresql_migrations[];
extern const int schema_version;

/* Checks a database's version against what the mode allows. */
bool schema_check_version(int64_t version, enum connect_mode mode, struct error *error);

/* Accepts NULL. */
void tx_disconnect(struct tx *tx);
/* Runs the work and settles it. */
bool tx_run(struct tx *tx, store_work *work, void *context, struct error *error);
/* Runs a statement and settles it. */
bool tx_run_now(struct tx *tx, struct sql sql, struct error *error);
bool tx_commit(struct tx *tx, struct error *error);
/* Ends the transaction, if there is one. */
void tx_roll_back(struct tx *tx);

struct database_location {
    const struct backend *backend;
    const char *address; /* a URL may hold a password, and belongs in no message */
};

/* Finds which database a data folder or a URL stands for. The address is in the arena. */
bool database_locate(const char *place, struct arena *arena, struct database_location *location,
                     struct error *error);

/* Keeps SQLite from taking a path such as "file:…" for a URI. */
static inline const char *sqlite_path_prefix(const char *path)
{
    return path[0] == '/' ? "" : "./";
}

/* Creates the data folder if need be, and locks it until the caller closes `*lock`. */
bool folder_claim(const char *folder, int *lock, struct error *error);
/* Makes the entry of `path` in its folder durable. */
bool folder_sync_entry(const char *path, struct error *error);

#endif
