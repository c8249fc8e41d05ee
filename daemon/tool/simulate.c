/* fleetprof-tool simulate: reads the options, and writes the jars and the devices' profiles. */
#include "tool/simulate.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "art/profile_write.h"
#include "base/file.h"
#include "tool/commands.h"

static const char usage[] =
    "Usage: fleetprof-tool simulate --out DIR [OPTION]...\n"
    "Writes a simulated platform to DIR/jars, and its devices' profiles to DIR/uploads.\n"
    "The same options give the same bytes.\n\n"
    "  --seed N      another platform and fleet (1)\n"
    "  --devices N   how many devices (10)\n"
    "  --first N     the first device's number (0)\n"
    "  --packages N  packages in the fleet; a device has about two thirds (12)\n"
    "  --methods N   methods in all jars; a real platform has about 360000 (30000)\n"
    "  --day N       the same devices, with partly other samples (0)\n"
    "  --age N       only what they ran in their first N days of use (no limit)\n"
    "  --release N   other indexes and checksums, with the same usage by name (1)\n"
    "  --format V    %s (%03d); with --app, %s (%03d)\n"
    "  --app         one app's base.apk and its regular profiles\n"
    "  --jars-only   no profiles\n";

struct simulate_options {
    struct simulation simulation;
    const char *out;
    uint32_t devices;
    uint32_t first;
    bool jars_only;
    bool help;
};

/* The files being written. */
struct simulate_output {
    const char *folder;
    struct buffer path;
    struct buffer content;
};

static const char *make_path(struct simulate_output *output, const char *folder, const char *name)
{
    output->path.size = 0;
    buffer_printf(&output->path, "%s/%s/%s", output->folder, folder, name);
    return buffer_string(&output->path);
}

/* Makes its parents too. */
static bool make_folder(struct simulate_output *output, const char *folder, struct error *error)
{
    if (!make_path(output, folder, "")) {
        return error_no_memory(error);
    }
    char *path = (char *)output->path.data;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST) {
            return error_system(error, path);
        }
        *slash = '/';
    }
    return true;
}

static bool save(struct simulate_output *output, const char *folder, const char *name,
                 struct error *error)
{
    const char *path = make_path(output, folder, name);
    return path ? file_write(path, buffer_span(&output->content), error) : error_no_memory(error);
}

static bool write_jars(const struct simulation *simulation, struct simulate_output *output,
                       struct dex_set *code, struct error *error)
{
    if (!make_folder(output, "jars", error)) {
        return false;
    }
    for (size_t jar = 0; jar < simulated_jar_count(simulation); jar++) {
        output->content.size = 0;
        if (!simulated_jar_build(simulation, jar, &output->content, code, error)) {
            return false;
        }
        if (!save(output, "jars", simulated_jar_name(simulation, jar), error)) {
            return false;
        }
    }
    return true;
}

static bool write_device(const struct fleet *fleet, uint32_t device, const struct dex_set *code,
                         struct simulate_output *output, struct error *error)
{
    struct profile profile = {0};
    struct write_summary summary;
    char name[32];
    snprintf(name, sizeof name, "device-%04" PRIu32 ".prof", device);
    output->content.size = 0;
    bool ok = fleet_profile(fleet, device, &profile, error);
    if (ok) {
        ok = profile_write(&profile, profile.version, code, SIZE_MAX, &output->content, &summary,
                           error);
    }
    profile_fini(&profile);
    if (!ok) {
        return false;
    }
    return save(output, "uploads", name, error);
}

static bool write_uploads(const struct simulate_options *given, struct simulate_output *output,
                          const struct dex_set *code, struct error *error)
{
    struct fleet *fleet = NULL;

    if (!make_folder(output, "uploads", error)) {
        return false;
    }
    bool ok = fleet_new(&given->simulation, code, &fleet, error);
    for (uint32_t i = 0; ok && i < given->devices; i++) {
        ok = write_device(fleet, given->first + i, code, output, error);
    }
    fleet_free(fleet);
    return ok;
}

static int run(const struct simulate_options *given)
{
    struct error error;
    struct dex_set code = {0};
    struct simulate_output output = {.folder = given->out};
    bool ok = write_jars(&given->simulation, &output, &code, &error);
    if (ok && !given->jars_only) {
        ok = write_uploads(given, &output, &code, &error);
    }
    dex_set_fini(&code);
    buffer_fini(&output.path);
    buffer_fini(&output.content);
    return ok ? TOOL_OK : tool_failed(&error);
}

static bool take_number(const char *name, uint32_t least, uint32_t most, uint32_t *number,
                        struct error *error)
{
    char *end;
    unsigned long long value = strtoull(optarg, &end, 10);
    bool is_number = *optarg >= '0' && *optarg <= '9' && *end == '\0';

    if (!is_number || value < least || value > most) {
        return error_set(error, ERROR_INVALID,
                         "--%s takes a number from %" PRIu32 " to %" PRIu32 ", not \"%s\"", name,
                         least, most, optarg);
    }
    *number = (uint32_t)value;
    return true;
}

static bool take_option(struct simulate_options *given, const struct option *option,
                        struct error *error)
{
    struct simulation *simulation = &given->simulation;
    switch (option->val) {
    case 's':
        return take_number(option->name, 0, UINT32_MAX, &simulation->seed, error);
    case 'n':
        return take_number(option->name, 0, 10000000, &given->devices, error);
    case '1':
        return take_number(option->name, 0, 1000000000, &given->first, error);
    case 'p':
        return take_number(option->name, 1, 2000, &simulation->packages, error);
    case 'm':
        return take_number(option->name, 1, 1000000, &simulation->methods, error);
    case 'd':
        return take_number(option->name, 0, UINT32_MAX, &simulation->day, error);
    case 'g':
        return take_number(option->name, 1, UINT32_MAX, &simulation->age, error);
    case 'r':
        return take_number(option->name, 1, UINT32_MAX, &simulation->release, error);
    case 'f':
        return profile_version_parse(optarg, &simulation->version, error);
    case 'o':
        given->out = optarg;
        return true;
    default:
        simulation->app |= option->val == 'a';
        given->jars_only |= option->val == 'j';
        given->help |= option->val == 'h';
        return true;
    }
}

static int check_and_run(struct simulate_options *given)
{
    struct simulation *simulation = &given->simulation;
    if (given->help) {
        printf(usage, profile_version_list(VERSIONS_BOOT | VERSIONS_NEWEST_FIRST).text,
               profile_default_version(true),
               profile_version_list(VERSIONS_REGULAR | VERSIONS_NEWEST_FIRST).text,
               profile_default_version(false));
        return TOOL_OK;
    }
    if (!given->out || *given->out == '\0') {
        return tool_wrong_usage("simulate needs --out DIR");
    }
    if (simulation->version == PROFILE_VERSION_NONE) {
        simulation->version = profile_default_version(!simulation->app);
    }
    if (profile_version_is_boot(simulation->version) == simulation->app) {
        return tool_wrong_usage("--format %03d is for %s", simulation->version,
                                simulation->app ? "boot profiles; leave out --app"
                                                : "regular profiles; add --app");
    }
    return run(given);
}

int simulate_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"out", required_argument, NULL, 'o'},
        {"seed", required_argument, NULL, 's'},
        {"devices", required_argument, NULL, 'n'},
        {"first", required_argument, NULL, '1'},
        {"packages", required_argument, NULL, 'p'},
        {"methods", required_argument, NULL, 'm'},
        {"day", required_argument, NULL, 'd'},
        {"age", required_argument, NULL, 'g'},
        {"release", required_argument, NULL, 'r'},
        {"format", required_argument, NULL, 'f'},
        {"app", no_argument, NULL, 'a'},
        {"jars-only", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct simulate_options given = {
        .simulation = {.seed = 1, .packages = 12, .methods = 30000, .release = 1},
        .devices = 10,
    };
    struct error error;
    for (int option, which; (option = getopt_long(argc, argv, ":", options, &which)) != -1;) {
        if (option == '?' || option == ':') {
            return tool_wrong_option(option, argv);
        }
        if (!take_option(&given, &options[which], &error)) {
            return tool_wrong_usage("%s", error.message);
        }
    }
    if (optind < argc) {
        return tool_wrong_usage("simulate takes only options, not \"%s\"", argv[optind]);
    }
    return check_and_run(&given);
}
