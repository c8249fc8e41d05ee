#include "account.h"

#include "base/log.h"
#include "chance.h"
#include "state.h"

enum {
    FORMAT = 1
};

/* The first is written first and read first, so it is never the older one. */
static const char *const copies[] = {"account", "account.copy"};

static bool read_copy(int folder, const char *name, struct account *account, struct error *error)
{
    struct state_file file = state_begin_reading(folder, name, FORMAT);

    state_get_text(&file, account->identity, sizeof account->identity);
    state_get_text(&file, account->credential, sizeof account->credential);
    account->token_checksum = state_get_number(&file);
    account->stopped = state_get_number(&file) != 0;
    return state_end_reading(&file, error);
}

static bool write_copy(int folder, const char *name, const struct account *account,
                       struct error *error)
{
    struct state_file file = state_begin_writing(folder, name, FORMAT);

    state_put_text(&file, account->identity);
    state_put_text(&file, account->credential);
    state_put_number(&file, account->token_checksum);
    state_put_number(&file, account->stopped);
    return state_end_writing(&file, error);
}

bool account_save(int folder, const struct account *account, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        if (!write_copy(folder, copies[i], account, error)) {
            return error_wrap(error, "cannot save the account");
        }
    }
    return true;
}

bool account_load(int folder, struct account *account, bool *was_damaged, struct error *error)
{
    size_t sound = 0;
    size_t lost = 0;

    *was_damaged = false;
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        struct account copy;
        if (read_copy(folder, copies[i], &copy, error)) {
            *account = sound == 0 ? copy : *account;
            sound++;
        } else if (error->code == ERROR_NOT_FOUND || error->code == ERROR_CORRUPT) {
            *was_damaged |= error->code == ERROR_CORRUPT;
            lost++;
        }
    }
    if (lost == COUNT_OF(copies)) {
        if (*was_damaged) {
            log_warning("both copies of the account are lost, so this is now a new device");
        }
        *account = (struct account){0};
        chance_digits(account->identity, sizeof account->identity);
        return account_save(folder, account, error);
    }
    /* A copy that cannot be opened just now may well be sound. */
    if (sound == 0) {
        return error_set(error, ERROR_STORAGE, "cannot read the account in the state folder");
    }
    if (lost > 0 && !account_save(folder, account, error)) {
        log_warning("%s", error->message);
    }
    return true;
}
