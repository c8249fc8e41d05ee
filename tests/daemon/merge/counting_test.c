#include "base/clock.h"
#include "daemon/merge/toy.h"
#include "merge/device_set.h"
#include "tally/fold.h"

enum {
    DEVICES = 6,
    KEYS = 4,
    ITEMS = 5
};

static const char *const builds[] = {"b", "c"};
static const char *const keys[KEYS] = {"j:p", "j:q", "k:p", "k:q"};
static struct error error;

static void send_labelled(const char *build, int device, int ram, int soc, const char *file)
{
    struct label labels[] = {{"ram", TEXT("%d", ram)}, {"soc", TEXT("%d", soc)}};
    struct upload upload = rig_upload(TEXT("d%d", device), span_of_text(file));

    upload.build = build;
    upload.labels = (struct labels){labels, COUNT_OF(labels), 0};
    rig_send(&rig, &upload, 1);
}

/* A bit for each item that was sent. */
struct fleet_model {
    uint32_t items[2][DEVICES][KEYS];
};

static void send_items(struct fleet_model *model, int build, int device, int key, uint64_t *seed)
{
    uint32_t items = 1 + random_below(seed, (1 << ITEMS) - 1);
    const char *file = TEXT("all %s", keys[key]);

    for (int item = 0; item < ITEMS; item++) {
        file = items >> item & 1 ? TEXT("%s m%d", file, item) : file;
    }
    model->items[build][device][key] |= items;
    send_labelled(builds[build], device, device % 2, 0, file);
}

/* The devices and the keys that take part are given as bits. */
static const struct model_case {
    const char *options;
    bool pooled;
    uint32_t devices;
    uint32_t keys;
} cases[] = {
    {ALL, false, 0x3f, 0xf},
    {ALL ", 'package': 'q'", false, 0x3f, 0xa},
    {ALL ", 'label': 'ram=1'", false, 0x2a, 0xf},
    {ALL ", 'label': ['ram=0', 'ram=1']", false, 0x3f, 0xf},
    {ALL ", 'also_build': '*'", true, 0x3f, 0xf},
    {ALL ", 'also_build': 'c', 'label': 'ram=0', 'package': 'p'", true, 0x15, 0x5},
    {ALL ", 'also_build': 'c', 'skip_label': 'ram=0'", true, 0x2a, 0xf},
};

static void expect_model(const struct fleet_model *model, const struct model_case *of,
                         bool recounted)
{
    const struct merge_counts *counts = toy_count(of->options);
    const char *expected = "";
    uint32_t voters = 0;

    for (int key = 0; key < KEYS; key++) {
        int votes[ITEMS] = {0};
        int samples = 0;
        for (int device = 0; device < DEVICES && of->keys >> key & 1; device++) {
            uint32_t items = model->items[0][device][key];
            items |= of->pooled ? model->items[1][device][key] : 0;
            items = of->devices >> device & 1 ? items : 0;
            samples += items != 0;
            voters |= (uint32_t)(items != 0) << device;
            for (int item = 0; item < ITEMS; item++) {
                votes[item] += (int)(items >> item & 1);
            }
        }
        const char *column = TEXT("%s(%d)", keys[key], samples);
        for (int item = 0; item < ITEMS; item++) {
            column = votes[item] ? TEXT("%s m%d=%d", column, item, votes[item]) : column;
        }
        expected = samples ? TEXT("%s%s; ", expected, column) : expected;
    }
    ck_assert_str_eq(toy_columns(counts), expected);
    ck_assert_int_eq(counts->devices, __builtin_popcount(voters));
    ck_assert_int_eq(counts->recounted, recounted);
}

TEST_EACH(tallies_and_recounts_equal_a_model, 6)
{
    struct fleet_model model = {0};
    uint64_t seed = (uint64_t)_i;

    toy_start();
    /* Devices 0 to 3 run one build, and the rest the other. Some uploads stay in the journal. */
    for (int i = 0; i < 24; i++) {
        int device = i % DEVICES;
        send_items(&model, device >= 4, device, i ? (int)random_below(&seed, KEYS) : 0, &seed);
        if (i == 12) {
            ASSERT_OK(fold_backlog(rig.store, 0, &error));
        }
    }
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_model(&model, &cases[i], cases[i].devices != 0x3f);
    }

    /* Now one device has the same key on both builds, and must still vote once. */
    send_items(&model, 1, 0, 0, &seed);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_model(&model, &cases[i], cases[i].devices != 0x3f || cases[i].pooled);
    }

    /* A label that leaves out only a stranger has that one subtracted from the tallies. */
    send_labelled("b", DEVICES, 2, 0, "all j:p m0");
    expect_model(&model, &cases[3], false);
    toy_finish();
}

struct voter_listing {
    const char *options;
    int64_t delay; /* from the first stream's last upload to the time of the merge */
    const char *text;
};

static bool list_voters(struct tx *tx, void *context, struct error *failure)
{
    struct voter_listing *listing = context;
    struct inputs inputs = inputs_for(toy_options(listing->options));
    struct device_set set = {0};

    ASSERT_OK(inputs_read_sources(&inputs, tx, &error));
    int64_t now = inputs.sources.at[0].stream.last_upload + listing->delay;
    bool ok = device_set_read(&set, tx, &inputs, now, failure);
    struct aside_rows none = {0};
    ASSERT_OK(device_set_narrow(&set, tx, &none, &none, &rig.arena, &error));
    listing->text =
        TEXT("%s%s", set.filtered ? "filtered" : "all", set.overlaps ? ", overlap" : "");
    for (size_t i = 0; i < set.count; i++) {
        const char *name;
        ASSERT_OK(store_name_device(tx, set.at[i].device, &rig.arena, &name, &error));
        listing->text = TEXT("%s %s%s%s", listing->text, name, builds[set.at[i].source],
                             set.at[i].is_alone ? "" : "+");
    }
    device_set_fini(&set);
    inputs_fini(&inputs);
    return ok;
}

static const char *voters(const char *options, int64_t delay)
{
    struct voter_listing listing = {options, delay, NULL};

    return store_read(rig.store, list_voters, &listing, &error) ? listing.text : error.message;
}

TEST(the_device_set_follows_labels_and_time)
{
    toy_start();
    send_labelled("b", 0, 2, 1, "all k:p a");
    ck_assert_str_eq(voters(ALL ", 'since': '1h'", HOUR), "all d0b");
    ck_assert_str_eq(voters(ALL ", 'since': '1h'", HOUR + 1), "filtered");

    send_labelled("b", 1, 4, 1, "all k:p a");
    send_labelled("b", 2, 4, 2, "all k:p a");
    send_labelled("c", 1, 4, 1, "all k:p a");
    /* A device with only an empty sample is no voter, and its absence needs no recount. */
    send_labelled("b", 3, 8, 1, "all k:p");
    ck_assert_str_eq(voters(ALL ", 'label': ['ram=2', 'ram=4']", 0), "all d0b d1b d2b");
    ck_assert_str_eq(voters(ALL ", 'label': ['ram=2', 'soc=1', 'ram=4']", 0), "all d0b d1b");
    ck_assert_str_eq(voters(ALL ", 'skip_label': 'soc=2'", 0), "all d0b d1b");
    ck_assert_str_eq(voters(ALL ", 'skip_label': ['soc=2', 'ram=2']", 0), "filtered d1b");
    ck_assert_str_eq(voters(ALL ", 'label': 'ram=4', 'skip_label': 'soc=1'", 0), "filtered d2b");
    ck_assert_str_eq(voters(ALL ", 'also_build': 'c'", 0), "all, overlap d0b d1b+ d1c+ d2b");
    ck_assert_str_eq(voters(ALL ", 'label': 'ram=3'", 0), "no device has the label ram=3");
    toy_finish();
}

TEST(builds_are_ordered_by_their_names)
{
    static const char *const oldest_first[] = {
        "2026.09",
        "2026.10",
        "R9",
        "R9.1",
        "R10",
        "a/b:c",
        "z/z/z:9/PQ3A.190801.002/5670241:user/release-keys",
        "a/a/a:14/CUSTOM/99:user/test-keys",
        "a/a/a:14/CUSTOM/100:user/test-keys",
        "z/z/z:14/UQ1A.240205.004/11269751:user/release-keys",
        "a/a/a:14/AP1A.240305.019.A1/11445699:user/release-keys",
        "a/a/a:14/AP1A.240305.019.A1/11445699:userdebug/dev-keys",
        "a/a/a:15/AP3A.240105.001/1:user/release-keys",
    };

    for (size_t i = 0; i < COUNT_OF(oldest_first); i++) {
        for (size_t j = 0; j < COUNT_OF(oldest_first); j++) {
            int order = build_names_compare(oldest_first[i], oldest_first[j]);
            ck_assert_int_eq(COMPARE(order, 0), COMPARE(i, j));
        }
    }
}
