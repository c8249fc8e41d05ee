/*
 * An app saves its profiles in misc/profiles/cur/USER/PACKAGE. It may put anything there, so
 * nothing here follows a link or waits. No error has a path, because that would name the app.
 */
#include "phone_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "phone.h"

enum {
    CHUNK = 1 << 16,
    /* An app has one for each of its APKs and each user. */
    MAX_APP_PROFILES = 1000
};

const char *phone_data_folder(void)
{
    const char *folder = getenv("ANDROID_DATA");
    return folder && *folder ? folder : "/data";
}

static bool read_rest(int file, const char *title, size_t limit, struct buffer *content,
                      struct error *error)
{
    for (size_t total = 0; total <= limit;) {
        uint8_t *room = buffer_reserve(content, CHUNK);
        if (!room) {
            return error_no_memory(error);
        }
        ssize_t count = TEMP_FAILURE_RETRY(read(file, room, CHUNK));
        if (count < 0) {
            return error_system(error, title);
        }
        if (count == 0) {
            return true;
        }
        content->size += (size_t)count;
        total += (size_t)count;
    }
    return error_set(error, ERROR_TOO_LARGE, "%s is larger than the limit of %zu bytes", title,
                     limit);
}

bool phone_read_file(int file, const char *title, size_t limit, struct buffer *content,
                     struct error *error)
{
    size_t start = content->size;

    bool ok = read_rest(file, title, limit, content, error);
    if (!ok) {
        content->size = start;
    }
    return ok;
}

/* After a failed call: true if there is just nothing of ours at that path. */
static bool forgive_absence(struct error *error)
{
    switch (errno) {
    case ENOENT:
    case ENOTDIR:
    case ELOOP: /* a link */
    case ENXIO: /* a socket */
        return true;
    case EACCES:
    case EPERM:
        return error_set(error, ERROR_FORBIDDEN,
                         "Android does not let the agent read apps' profiles");
    default:
        return error_system(error, "an app's profiles cannot be read");
    }
}

bool phone_check_package(const char *package, struct error *error)
{
    size_t size = strlen(package);

    if (size == 0 || size > NAME_MAX || strchr(".-", package[0]) || strchr(package, '/')) {
        return error_set(error, ERROR_INVALID, "the daemon lists an app by an impossible name");
    }
    return true;
}

static bool is_user(const char *name)
{
    return name[strspn(name, "0123456789")] == '\0';
}

static bool is_profile(DIR *folder, const char *name)
{
    struct stat status;

    if (!span_has_suffix(span_of_text(name), ".prof")) {
        return false;
    }
    /* If this fails, reading the file will say why. */
    if (fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        return true;
    }
    return S_ISREG(status.st_mode);
}

static bool add_path(const char *folder, const char *name, struct arena *arena,
                     struct strings *paths, struct error *error)
{
    if (paths->count >= MAX_APP_PROFILES) {
        return error_set(error, ERROR_TOO_LARGE, "an app has more than %d profiles",
                         MAX_APP_PROFILES);
    }
    const char *path = arena_printf(arena, "%s/%s", folder, name);
    if (!path || !arena_push(arena, paths, path)) {
        return error_no_memory(error);
    }
    return true;
}

static bool list_folder(const char *path, struct arena *arena, struct strings *paths,
                        struct error *error)
{
    int file = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0) {
        return forgive_absence(error);
    }
    DIR *folder = fdopendir(file);
    if (!folder) {
        close(file);
        return error_no_memory(error);
    }
    bool ok = true;
    for (struct dirent *entry; ok && (entry = readdir(folder));) {
        if (is_profile(folder, entry->d_name)) {
            ok = add_path(path, entry->d_name, arena, paths, error);
        }
    }
    closedir(folder);
    return ok;
}

bool phone_list_app_profiles(const char *package, struct arena *arena, struct strings *paths,
                             struct error *error)
{
    *paths = (struct strings){0};
    if (!phone_check_package(package, error)) {
        return false;
    }
    const char *root = arena_printf(arena, "%s/misc/profiles/cur", phone_data_folder());
    if (!root) {
        return error_no_memory(error);
    }
    DIR *users = opendir(root);
    if (!users) {
        return forgive_absence(error);
    }
    bool ok = true;
    for (struct dirent *user; ok && (user = readdir(users));) {
        if (is_user(user->d_name)) {
            const char *path = arena_printf(arena, "%s/%s/%s", root, user->d_name, package);
            ok = path ? list_folder(path, arena, paths, error) : error_no_memory(error);
        }
    }
    closedir(users);
    vec_sort(paths, strings_compare);
    return ok;
}

static bool is_ready(int file)
{
    struct stat status;

    /* The app may have swapped the file since it was listed. */
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
        return false;
    }
    /* ART holds this lock while it rewrites the file in place. */
    return flock(file, LOCK_SH | LOCK_NB) == 0;
}

bool phone_read_app_profile(const char *path, size_t limit, struct buffer *profile,
                            struct error *error)
{
    int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0) {
        return forgive_absence(error);
    }
    bool ok = true;
    if (is_ready(file)) {
        ok = phone_read_file(file, "an app's profile", limit, profile, error);
    }
    close(file);
    return ok;
}
