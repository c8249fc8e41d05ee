/*
 * Invents the jars. A class is known by its jar and number, and a method by its number in the
 * class; names follow from those alone. The first classes of a jar are its bases: others extend
 * and call them, and no release drops them.
 */
#include "dex/jars.h"
#include "tool/dex_build.h"
#include "tool/simulate.h"

#define PICK(bits, table) ((table)[draw((bits), COUNT_OF(table))])

enum {
    MEAN_CLASS_METHODS = 12,
    MAX_CLASS_METHODS = 200,
    MAX_BASES = 200,
    MAX_CALLS = 6,
    ONE_DEX_METHODS = 8000, /* far below the format's limit, so that small runs have multidex */
    FULL_DEX_METHODS = 55000,
    ABSENT_ONE_IN = 40,
    MOVED_ONE_IN = 16,
};

/* Every class has these two methods in every release. */
enum {
    CONSTRUCTOR,
    ENTRY_POINT,
    STABLE_METHODS,
};

static const struct jar_plan {
    const char *name;
    uint32_t percent; /* of all methods */
    bool changes;     /* from release to release */
    const char *root;
    const char *packages[8];
} platform[] = {
    {"core-oj.jar",
     11,
     true,
     "java",
     {"lang", "util", "io", "net", "nio", "text", "time", "util/concurrent"}},
    {"core-libart.jar",
     2,
     false,
     "libcore",
     {"io", "net", "util", "icu", "reflect", "math", "api", "internal"}},
    {"okhttp.jar",
     1,
     false,
     "com/android/okhttp",
     {"okio", "internal", "http", "tls", "io", "framed", "huc", "ws"}},
    {"bouncycastle.jar",
     2,
     false,
     "com/android/org/bouncycastle",
     {"asn1", "crypto", "jcajce", "jce", "math", "util", "x509", "cms"}},
    {"core-icu4j.jar",
     5,
     false,
     "android/icu",
     {"impl", "lang", "math", "number", "text", "util", "impl/coll", "impl/locale"}},
    {"framework.jar",
     64,
     true,
     "android",
     {"app", "content", "graphics", "media", "net", "os", "view", "widget"}},
    {"telephony-common.jar",
     5,
     false,
     "com/android/internal/telephony",
     {"cat", "cdma", "data", "gsm", "ims", "metrics", "uicc", "util"}},
    {"services.jar",
     10,
     true,
     "com/android/server",
     {"am", "audio", "display", "input", "job", "pm", "power", "wm"}},
};

static const struct jar_plan app = {
    "base.apk",
    100,
    true,
    "com/example/app",
    {"data", "feed", "login", "model", "net", "search", "settings", "ui"}};

static const char *const topics[] = {
    "Account", "Audio",   "Bitmap", "Buffer",  "Cache",   "Channel", "Clock",  "Config",
    "Cursor",  "Display", "Event",  "File",    "Focus",   "Frame",   "Input",  "Key",
    "Layout",  "Locale",  "Media",  "Message", "Network", "Package", "Policy", "Power",
    "Query",   "Route",   "Scroll", "State",   "Stream",  "Task",    "Text",   "Window",
};
static const char *const roles[] = {
    "Adapter", "Builder", "Controller", "Factory",  "Handler", "Helper",  "Info",    "Loader",
    "Manager", "Monitor", "Parser",     "Provider", "Record",  "Service", "Tracker", "Writer",
};
static const char *const verbs[] = {
    "add", "apply", "check", "clear", "create", "dispatch", "find",   "get",
    "has", "load",  "on",    "read",  "remove", "set",      "update", "write",
};
static const char *const value_types[] = {
    "I", "I", "Z", "J", "F", "[B", "Ljava/lang/String;", "Ljava/lang/Object;", "Ljava/util/List;",
};
static const char *const library_calls[] = {
    "Ljava/lang/Object;->hashCode()I",
    "Ljava/lang/Object;->toString()Ljava/lang/String;",
    "Ljava/io/Writer;->write(Ljava/lang/String;)V",
    "Ljava/util/AbstractList;->get(I)Ljava/lang/Object;",
};

/* One jar while it is made. */
struct jar_maker {
    const struct jar_plan *plan;
    uint64_t seed;
    uint32_t release;
    uint32_t classes;
    uint32_t bases;
    uint32_t dex_files;
    struct arena *arena;
    bool failed; /* for lack of memory */
};

size_t simulated_jar_count(const struct simulation *simulation)
{
    return simulation->app ? 1 : COUNT_OF(platform);
}

static const struct jar_plan *plan_of(const struct simulation *simulation, size_t jar)
{
    return simulation->app ? &app : &platform[jar];
}

const char *simulated_jar_name(const struct simulation *simulation, size_t jar)
{
    return plan_of(simulation, jar)->name;
}

static struct jar_maker maker_for(const struct simulation *simulation, size_t jar,
                                  struct arena *arena)
{
    const struct jar_plan *plan = plan_of(simulation, jar);
    uint32_t methods = simulation->methods * plan->percent / 100;
    uint32_t classes = MAX(methods / MEAN_CLASS_METHODS, 2);
    return (struct jar_maker){
        .plan = plan,
        .seed = mix(simulation->seed, jar),
        .release = plan->changes ? simulation->release : 1,
        .classes = classes,
        .bases = MIN(classes / 16 + 1, MAX_BASES),
        .dex_files = methods <= ONE_DEX_METHODS ? 1 : MAX(methods / FULL_DEX_METHODS + 1, 2),
        .arena = arena,
    };
}

/* If `text` could not be allocated, notes that and returns one that is safe to go on with. */
static const char *or_empty(struct jar_maker *maker, const char *text)
{
    maker->failed |= !text;
    return text ? text : "";
}

static void *new_array(struct jar_maker *maker, size_t count, size_t size)
{
    void *array = arena_array(maker->arena, count, size);
    maker->failed |= !array;
    return array;
}

/* An odd multiplier shuffles the combinations of words; numbers beyond them are inner classes. */
static const char *class_name(struct jar_maker *maker, uint32_t class)
{
    const uint32_t words = COUNT_OF(topics) * COUNT_OF(topics) * COUNT_OF(roles);
    uint32_t choice = (class * 7919 + (uint32_t)maker->seed) % words;
    const char *package = maker->plan->packages[mix(maker->seed, choice) % COUNT_OF(app.packages)];
    const char *first = topics[choice % COUNT_OF(topics)];
    const char *second = topics[choice / COUNT_OF(topics) % COUNT_OF(topics)];
    const char *role = roles[choice / COUNT_OF(topics) / COUNT_OF(topics)];
    return or_empty(maker, arena_printf(maker->arena, "L%s/%s/%s%s%s%s%.0u;", maker->plan->root,
                                        package, first, first == second ? "" : second, role,
                                        class < words ? "" : "$", class / words));
}

const char *simulated_base_class(const struct simulation *simulation, size_t jar, uint32_t choice,
                                 struct arena *arena)
{
    struct jar_maker maker = maker_for(simulation, jar, arena);
    const char *name = class_name(&maker, choice % maker.bases);
    return maker.failed ? NULL : name;
}

static uint64_t method_bits(const struct jar_maker *maker, uint32_t class, uint32_t method)
{
    return mix(mix(maker->seed, class), method);
}

/* Each method of a class has another pair of words. */
static const char *method_name(struct jar_maker *maker, uint32_t class, uint32_t method)
{
    uint64_t bits = method_bits(maker, class, method);
    const char *parameters[3] = {"", "", ""};
    for (uint32_t i = draw(&bits, COUNT_OF(parameters) + 1); i > 0; i--) {
        parameters[i - 1] = PICK(&bits, value_types);
    }
    uint64_t choice = mix(maker->seed, class) + method * 37;
    bool constructs = method == CONSTRUCTOR;
    const char *result = "V";
    if (!constructs && draw(&bits, 2) == 0) {
        result = PICK(&bits, value_types);
    }
    return or_empty(
        maker, arena_printf(maker->arena, "%s%s(%s%s%s)%s",
                            constructs ? "<init>" : verbs[choice % COUNT_OF(verbs)],
                            constructs ? "" : topics[choice / COUNT_OF(verbs) % COUNT_OF(topics)],
                            parameters[0], parameters[1], parameters[2], result));
}

/* From 0 to `bound` - 1, and mostly small: the mean is an eighth of the bound. */
static uint32_t draw_skewed(uint64_t *bits, uint32_t bound)
{
    return draw(bits, draw(bits, draw(bits, bound) + 1) + 1);
}

static const char *const *make_calls(struct jar_maker *maker, uint64_t *bits,
                                     const char *const *entry_points)
{
    uint32_t count = draw(bits, draw(bits, MAX_CALLS + 1) + 1);
    const char **calls = count ? new_array(maker, count + 1, sizeof *calls) : NULL;
    for (uint32_t i = 0; calls && i < count; i++) {
        calls[i] = draw(bits, 4) ? entry_points[draw_skewed(bits, maker->bases)]
                                 : PICK(bits, library_calls);
    }
    return calls;
}

static uint32_t draw_access(uint64_t *bits, bool has_natives, bool is_abstract)
{
    uint32_t kind = draw(bits, 10);
    if (kind < 3) {
        return kind == 0 ? ACCESS_PUBLIC | ACCESS_STATIC : ACCESS_PRIVATE;
    }
    if (kind < 6 && (has_natives || is_abstract)) {
        return ACCESS_PUBLIC | (has_natives ? ACCESS_NATIVE : ACCESS_ABSTRACT);
    }
    return ACCESS_PUBLIC;
}

/* Each release lacks a few other names, so from one to the next some go and some come. */
static bool is_absent(const struct jar_maker *maker, uint64_t bits)
{
    return mix(bits, maker->release) % ABSENT_ONE_IN == 0;
}

static const struct method_spec *make_methods(struct jar_maker *maker, uint32_t class,
                                              uint64_t *bits, const char *const *entry_points)
{
    uint32_t bound = draw(bits, 20) ? 64 : MAX_CLASS_METHODS * 2;
    uint32_t extra = draw_skewed(bits, bound);
    uint32_t count = STABLE_METHODS + 1 + MIN(extra, MAX_CLASS_METHODS);
    bool has_natives = draw(bits, 20) == 0;
    bool is_abstract = draw(bits, 10) == 0;
    bool has_initializer = draw(bits, 5) == 0;
    struct method_spec *methods = new_array(maker, count + 2, sizeof *methods);
    struct method_spec *next = methods;
    for (uint32_t i = 0; methods && i < count; i++) {
        uint64_t own = ~method_bits(maker, class, i);
        if (i >= STABLE_METHODS && is_absent(maker, ~own ^ 1)) {
            continue;
        }
        next->name = method_name(maker, class, i);
        next->access =
            i < STABLE_METHODS ? ACCESS_PUBLIC : draw_access(&own, has_natives, is_abstract);
        next->filler = draw_skewed(&own, draw(&own, 100) ? 64 : 4000);
        next->calls = make_calls(maker, &own, entry_points);
        next++;
    }
    if (methods && has_initializer) {
        *next = (struct method_spec){"<clinit>()V", .access = ACCESS_STATIC, .filler = 8};
    }
    return methods;
}

static struct class_spec make_class(struct jar_maker *maker, uint32_t class,
                                    const char *const *entry_points)
{
    uint64_t bits = mix(~maker->seed, class);
    struct class_spec spec = {.descriptor = class_name(maker, class)};
    if (class >= maker->bases && draw(&bits, 2)) {
        spec.superclass = class_name(maker, draw_skewed(&bits, maker->bases));
    }
    spec.final_statics = draw_skewed(&bits, 12);
    spec.mutable_statics = draw(&bits, 6) == 0;
    spec.methods = make_methods(maker, class, &bits, entry_points);
    return spec;
}

static const char *const *make_entry_points(struct jar_maker *maker)
{
    const char **names = new_array(maker, maker->bases, sizeof *names);
    for (uint32_t i = 0; names && i < maker->bases; i++) {
        names[i] = or_empty(maker, arena_printf(maker->arena, "%s->%s", class_name(maker, i),
                                                method_name(maker, i, ENTRY_POINT)));
    }
    return names;
}

/* Classes are dealt out in turn, and each release moves a few of them on by one. */
static const struct class_spec *make_dex(struct jar_maker *maker, uint32_t position,
                                         const char *const *entry_points)
{
    struct class_spec *classes = new_array(maker, maker->classes + 2, sizeof *classes);
    struct class_spec *next = classes;
    for (uint32_t i = 0; classes && i < maker->classes; i++) {
        uint64_t bits = mix(maker->seed + 1, i);
        bool moved = mix(~bits, maker->release) % MOVED_ONE_IN == 0;
        bool present = i < maker->bases || !is_absent(maker, bits);
        if (present && (i + moved) % maker->dex_files == position) {
            *next++ = make_class(maker, i, entry_points);
        }
    }
    /* This changes the checksum of even the smallest jar. */
    if (classes && position == 0) {
        next->descriptor = or_empty(
            maker, arena_printf(maker->arena, "L%s/Release%u;", maker->plan->root, maker->release));
    }
    return classes;
}

static bool read_back(struct buffer *jar, const char *name, struct dex_set *code,
                      struct error *error)
{
    static const struct jar_limits limits = JAR_LIMITS_DEFAULT;
    FILE *file = fmemopen(jar->data, jar->size, "rb");
    if (!file) {
        return error_no_memory(error);
    }
    bool ok = jars_scan(file, name, &limits, jar_add_to_set, code, error);
    fclose(file);
    return ok;
}

bool simulated_jar_build(const struct simulation *simulation, size_t jar, struct buffer *out,
                         struct dex_set *code, struct error *error)
{
    struct arena arena = {0};
    struct jar_maker maker = maker_for(simulation, jar, &arena);
    const char *const *entry_points = make_entry_points(&maker);
    const struct class_spec **files = new_array(&maker, maker.dex_files, sizeof *files);
    for (uint32_t i = 0; entry_points && files && i < maker.dex_files; i++) {
        files[i] = make_dex(&maker, i, entry_points);
    }
    bool ok =
        maker.failed ? error_no_memory(error) : dex_build_jar(files, maker.dex_files, out, error);
    arena_fini(&arena);
    if (!ok) {
        return false;
    }
    return read_back(out, maker.plan->name, code, error);
}
