/*
 * An item is first judged by its votes: against its threshold and the margins, and then by the
 * packages behind it. An include rule may admit it in spite of that. The denylist and the rules
 * that exclude or restrict overrule all of this.
 *
 * Under a budget, reaching the threshold only lets an item compete, and its rank has the last word.
 * What a rule or a package's option admits is forced in, and needs no rank.
 */
#include "kinds/art/select/verdict.h"

#include "dex/descriptor.h"

/* Returns NULL for a class that has no known name. */
static const char *descriptor_of(const struct item *item)
{
    const struct dex_total *unit = item->unit;

    if (type_is_named(item->index)) {
        const char *raw = unit->sum.items.names.at[item->index - TYPE_NAMED];
        return unit->dex ? dex_source_descriptor(&unit->dex->dex, raw) : raw;
    }
    return unit->dex && item->index < unit->id.type_ids ? dex_type(&unit->dex->dex, item->index)
                                                        : NULL;
}

const char *judge_name(struct judge *judge, const struct item *item)
{
    const struct dex_total *unit = item->unit;
    const char *descriptor = item->kind == ITEM_METHOD ? NULL : descriptor_of(item);

    judge->name.size = 0;
    if (item->kind == ITEM_METHOD) {
        if (unit->dex && item->index < unit->id.method_ids) {
            dex_append_method(&unit->dex->dex, item->index, &judge->name);
        }
    } else if (descriptor && item->kind == ITEM_CLASS) {
        buffer_text(&judge->name, descriptor);
    } else if (descriptor) {
        append_dotted_name(&judge->name, descriptor);
    }
    const char *name = buffer_string(&judge->name);
    return name ? name : "";
}

static bool is_named_by(struct judge *judge, const struct item *item, struct rules *rules)
{
    if (item->kind == ITEM_METHOD) {
        const char *name = judge_name(judge, item);
        return *name && rules_match_method(rules, name);
    }
    return descriptor_of(item) && rules_match_class(rules, descriptor_of(item));
}

static bool is_listed(struct judge *judge, const struct item *item, const struct strings *names)
{
    const char *name = names->count > 0 ? judge_name(judge, item) : "";
    return vec_find(names, &name, strings_compare) != NULL;
}

static bool has_baseline(const struct criteria *criteria, enum item_kind kind)
{
    return kind == ITEM_PRELOADED ? criteria->preloaded_baseline != NULL
                                  : criteria->baseline != NULL;
}

bool judge_finds_in_baseline(struct judge *judge, const struct item *item)
{
    if (!has_baseline(judge->criteria, item->kind)) {
        return false;
    }
    return item->kind == ITEM_PRELOADED
               ? is_listed(judge, item, judge->criteria->preloaded_baseline)
               : is_named_by(judge, item, judge->criteria->baseline);
}

int64_t judge_top(const struct judge *judge, enum item_kind kind)
{
    if (judge->criteria->for_app) {
        return judge->totals->counts->devices;
    }
    return kind == ITEM_METHOD ? judge->totals->top_method : judge->totals->top_class;
}

static int64_t general_threshold(const struct criteria *criteria, const struct item *item)
{
    if (criteria->for_app) {
        return criteria->options.min_device_share;
    }
    switch (item->kind) {
    case ITEM_METHOD:
        return criteria->options.method_threshold;
    case ITEM_PRELOADED:
        return criteria->options.preloaded_class_threshold;
    default:
        return dex_class_is_clean(&item->unit->dex->dex, item->index)
                   ? criteria->options.clean_class_threshold
                   : criteria->options.class_threshold;
    }
}

static struct backing backing_of(const struct item *item)
{
    const struct dex_total *unit = item->unit;

    if (item->kind == ITEM_METHOD) {
        return unit->method_backing.count ? unit->method_backing.at[item->at] : (struct backing){0};
    }
    return unit->class_backing.count ? unit->class_backing.at[item->at] : (struct backing){0};
}

static int64_t entry_threshold(const struct criteria *criteria, int64_t threshold)
{
    return MIN(threshold + criteria->options.entry_margin, SHARE_WHOLE);
}

/* Holds votes against a share of `whole`. Only an item within the margins has its name looked up.
 */
static enum ruling weigh(struct judge *judge, const struct item *item, int64_t votes, int64_t whole,
                         int64_t threshold)
{
    const struct criteria *criteria = judge->criteria;
    bool margins = has_baseline(criteria, item->kind) && threshold > 0;

    if (!share_reached(votes, whole, threshold)) {
        bool may_stay =
            margins && share_reached(votes, whole, threshold - criteria->options.margin);
        return may_stay && judge_finds_in_baseline(judge, item) ? RULING_MARGIN
                                                                : RULING_BELOW_THRESHOLD;
    }
    if (margins && !share_reached(votes, whole, entry_threshold(criteria, threshold)) &&
        !judge_finds_in_baseline(judge, item)) {
        return RULING_BELOW_ENTRY_MARGIN;
    }
    return RULING_THRESHOLD;
}

/* Whether the item is in, whatever the budget. */
static bool is_sure(enum ruling ruling)
{
    return ruling_admits(ruling) && ruling != RULING_BUDGET;
}

/* By the general threshold, which `verdict` starts with, and that of any --special-package. */
static void weigh_all_votes(struct judge *judge, const struct item *item, struct backing backing,
                            struct verdict *verdict)
{
    int64_t general = verdict->threshold;
    int64_t special = backing.special ? backing.special - 1 : general;

    verdict->threshold = MIN(general, special);
    verdict->ruling = weigh(judge, item, verdict->votes, verdict->top, verdict->threshold);
    if (!ruling_admits(verdict->ruling)) {
        return;
    }
    if (!output_budgets(&judge->criteria->options, item->kind)) {
        bool needed_special = !share_reached(verdict->votes, verdict->top, general);
        if (verdict->ruling == RULING_THRESHOLD && needed_special) {
            verdict->ruling = RULING_SPECIAL_PACKAGE;
        }
        return;
    }
    verdict->ruling = RULING_BUDGET;
    if (backing.special &&
        ruling_admits(weigh(judge, item, verdict->votes, verdict->top, special))) {
        verdict->ruling = RULING_SPECIAL_PACKAGE;
        verdict->threshold = special;
    }
}

/* By each --special-package-share. */
static void weigh_own_votes(struct judge *judge, const struct item *item, struct verdict *verdict)
{
    for (size_t i = 0; !is_sure(verdict->ruling) && i < item->unit->own_votes.count; i++) {
        const struct own_votes *own = &item->unit->own_votes.at[i];
        int64_t votes = item_own_votes(item, own);
        if (votes > 0 &&
            ruling_admits(weigh(judge, item, votes, own->package->devices, own->threshold))) {
            verdict->ruling = RULING_SPECIAL_SHARE;
            verdict->own = own;
        }
    }
}

/* For a method of the baseline, the margins also apply to each of its letters. */
static int64_t letter_threshold(struct judge *judge, const struct item *item, unsigned bit)
{
    const struct criteria *criteria = judge->criteria;
    int64_t threshold = criteria->options.letter_thresholds[bit];
    uint32_t had = threshold > 0 && criteria->baseline
                       ? rules_method_flags(criteria->baseline, judge_name(judge, item))
                       : 0;

    if (had & flag_mask(bit)) {
        return threshold - criteria->options.margin;
    }
    return had ? entry_threshold(criteria, threshold) : threshold;
}

static uint32_t letters_of(struct judge *judge, const struct item *item)
{
    const struct criteria *criteria = judge->criteria;
    const struct method_votes *votes = &item->unit->sum.method_votes.at[item->at];
    uint32_t letters = 0;

    for (unsigned bit = 0; bit < LETTER_COUNT; bit++) {
        if (votes->flag[bit] > 0 &&
            share_reached(votes->flag[bit], votes->any, letter_threshold(judge, item, bit))) {
            letters |= flag_mask(bit);
        }
    }
    bool upgrade = criteria->options.upgrade_startup_to_hot && !criteria->for_app;
    return upgrade && (letters & METHOD_STARTUP) ? letters | METHOD_HOT : letters;
}

static void judge_votes(struct judge *judge, const struct item *item, struct verdict *verdict)
{
    const struct criteria *criteria = judge->criteria;
    const struct tally *sum = &item->unit->sum;
    struct backing backing = backing_of(item);

    verdict->votes = item_votes(item);
    weigh_all_votes(judge, item, backing, verdict);
    weigh_own_votes(judge, item, verdict);
    if (ruling_admits(verdict->ruling) && !share_reached(backing.packages, judge->totals->packages,
                                                         criteria->options.min_package_share)) {
        verdict->ruling = RULING_TOO_FEW_PACKAGES;
    }
    if (!is_sure(verdict->ruling) && backing.always) {
        verdict->ruling = RULING_ALWAYS_PACKAGE;
    }
    if (ruling_admits(verdict->ruling) && item->kind == ITEM_METHOD) {
        verdict->flags = letters_of(judge, item);
        /* A line without letters reads as hot, which the thresholds are there to prevent. */
        if (!verdict->flags && (sum->items.methods.at[item->at].flags & METHOD_LETTERS)) {
            verdict->ruling = RULING_NO_LETTERS;
        }
    }
}

static void apply_inclusion(const struct item *item, struct verdict *verdict)
{
    /* No rule file preloads a class, since one whose initialiser throws stops the boot. */
    if (!item->included || item->kind == ITEM_PRELOADED) {
        return;
    }
    if (!is_sure(verdict->ruling)) {
        bool is_costly = item->kind == ITEM_METHOD &&
                         items_find(&item->unit->costly, ITEM_METHOD, item->index) != NOWHERE;
        verdict->ruling = is_costly ? RULING_COSTLY : RULING_INCLUDED;
    }
    verdict->flags |= item->kind == ITEM_METHOD ? item->included & METHOD_LETTERS : 0;
}

static bool class_is_named_by(struct judge *judge, const struct item *method, struct rules *rules)
{
    const char *name = judge_name(judge, method);
    const char *arrow = strstr(name, "->");

    if (!arrow) {
        return false;
    }
    judge->name.size = (size_t)(arrow - name);
    return rules_match_class(rules, buffer_string(&judge->name));
}

/* Every rule file sees the item, since each reports its lines that matched nothing. */
static void apply_removals(struct judge *judge, const struct item *item, struct verdict *verdict)
{
    const struct criteria *criteria = judge->criteria;
    bool is_within = criteria->restrictions.count == 0;

    if (item->kind == ITEM_PRELOADED && is_listed(judge, item, &criteria->denylist)) {
        verdict->ruling = RULING_DENYLISTED;
        return;
    }
    for (size_t i = 0; i < criteria->restrictions.count; i++) {
        struct rules *rules = criteria->restrictions.at[i];
        is_within |= is_named_by(judge, item, rules);
        is_within |= item->kind == ITEM_METHOD && class_is_named_by(judge, item, rules);
    }
    if (!is_within) {
        verdict->ruling = RULING_RESTRICTED;
    }
    for (size_t i = 0; i < criteria->exclude.count; i++) {
        if (is_named_by(judge, item, criteria->exclude.at[i])) {
            verdict->ruling = RULING_EXCLUDED;
        }
    }
}

/* An item without a rank has no line of its own: another dex file's is forced in, or it is blank.
 */
static void apply_rank(const struct judge *judge, const struct item *item, struct verdict *verdict)
{
    size_t unit = (size_t)(item->unit - judge->totals->units.at);

    verdict->rank = judge->ranks->of_unit[item->kind][unit][item->at];
    if (verdict->rank > judge->ranks->last[item->kind]) {
        verdict->ruling = RULING_OVER_BUDGET;
    }
}

struct verdict judge_item(struct judge *judge, const struct item *item)
{
    const struct criteria *criteria = judge->criteria;
    struct verdict verdict = {.ruling = RULING_NO_VOTES, .top = judge_top(judge, item->kind)};

    /* As for profman, a class of a boot jar counts only by its index in a dex file. */
    if (!criteria->for_app && item->kind != ITEM_METHOD && item->index >= item->unit->id.type_ids) {
        return verdict;
    }
    verdict.threshold = general_threshold(criteria, item);
    if (item->at != NOWHERE) {
        judge_votes(judge, item, &verdict);
    }
    apply_inclusion(item, &verdict);
    if (ruling_admits(verdict.ruling)) {
        apply_removals(judge, item, &verdict);
    }
    if (verdict.ruling == RULING_BUDGET && judge->ranks) {
        apply_rank(judge, item, &verdict);
    }
    return verdict;
}

bool item_walk_next(struct item_walk *walk)
{
    struct item *item = &walk->item;
    const struct items *included = &item->unit->included;
    uint32_t voted = index_at(&item->unit->sum.items, item->kind, walk->next_voted);
    uint32_t named = index_at(included, item->kind, walk->next_included);

    /* A class that the rules give by name is not in this dex file, so the walk ends before it. */
    named = item->kind != ITEM_METHOD && named >= TYPE_NAMED ? UINT32_MAX : named;
    item->index = MIN(voted, named);
    if (item->index == UINT32_MAX) {
        return false;
    }
    item->at = voted == item->index ? walk->next_voted++ : NOWHERE;
    item->included = 0;
    if (named == item->index) {
        item->included =
            item->kind == ITEM_METHOD ? included->methods.at[walk->next_included].flags : 1;
        walk->next_included++;
    }
    return true;
}
