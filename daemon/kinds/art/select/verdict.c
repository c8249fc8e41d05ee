/*
 * An item is first judged by its votes: against its threshold and the margins, and then by the
 * packages behind it. An include rule may admit it in spite of that. The denylist and the exclude
 * rules come last, and overrule everything.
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

static bool is_in_baseline(struct judge *judge, const struct item *item)
{
    return item->kind == ITEM_PRELOADED
               ? is_listed(judge, item, judge->criteria->preloaded_baseline)
               : is_named_by(judge, item, judge->criteria->baseline);
}

static int64_t general_threshold(const struct criteria *criteria, const struct item *item)
{
    if (criteria->for_app) {
        return criteria->options.min_device_share;
    }
    switch (item->kind) {
    case ITEM_METHOD:
        return criteria->options.method_threshold * SHARE_PERCENT;
    case ITEM_PRELOADED:
        return criteria->options.preloaded_class_threshold * SHARE_PERCENT;
    default:
        return SHARE_PERCENT * (dex_class_is_clean(&item->unit->dex->dex, item->index)
                                    ? criteria->options.clean_class_threshold
                                    : criteria->options.class_threshold);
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

/* Only an item within the margins needs its name looked up. */
static enum ruling weigh_votes(struct judge *judge, const struct item *item,
                               const struct verdict *verdict, int64_t general)
{
    const struct criteria *criteria = judge->criteria;
    int64_t votes = verdict->votes;
    int64_t top = verdict->top;
    int64_t threshold = verdict->threshold;
    bool has_baseline = item->kind == ITEM_PRELOADED ? criteria->preloaded_baseline != NULL
                                                     : criteria->baseline != NULL;
    bool margins = has_baseline && threshold > 0;

    if (!share_reached(votes, top, threshold)) {
        bool may_stay = margins && share_reached(votes, top, threshold - criteria->options.margin);
        return may_stay && is_in_baseline(judge, item) ? RULING_MARGIN : RULING_BELOW_THRESHOLD;
    }
    if (margins && !share_reached(votes, top, entry_threshold(criteria, threshold)) &&
        !is_in_baseline(judge, item)) {
        return RULING_BELOW_ENTRY_MARGIN;
    }
    return share_reached(votes, top, general) ? RULING_THRESHOLD : RULING_SPECIAL_PACKAGE;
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
    int64_t general = verdict->threshold;

    verdict->votes = item->kind == ITEM_METHOD ? sum->method_votes.at[item->at].any
                                               : sum->fact_votes[FACTS_CLASSES].at[item->at];
    if (backing.special) {
        verdict->threshold = MIN(general, (backing.special - 1) * SHARE_PERCENT);
    }
    verdict->ruling = weigh_votes(judge, item, verdict, general);
    if (ruling_admits(verdict->ruling) && !share_reached(backing.packages, judge->totals->packages,
                                                         criteria->options.min_package_share)) {
        verdict->ruling = RULING_TOO_FEW_PACKAGES;
    }
    if (!ruling_admits(verdict->ruling) && backing.always) {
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

/* The index of the method or class at a position, or UINT32_MAX past the end. */
static uint32_t index_at(const struct items *items, enum item_kind kind, size_t at)
{
    if (kind == ITEM_METHOD) {
        return at < items->methods.count ? items->methods.at[at].index : UINT32_MAX;
    }
    const struct facts *classes = &items->facts[FACTS_CLASSES];
    return at < classes->count ? fact_type(classes->at[at]) : UINT32_MAX;
}

size_t items_find(const struct items *items, enum item_kind kind, uint32_t index)
{
    size_t low = 0;
    size_t high = kind == ITEM_METHOD ? items->methods.count : items->facts[FACTS_CLASSES].count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint32_t found = index_at(items, kind, middle);
        if (found == index) {
            return middle;
        }
        low = found < index ? middle + 1 : low;
        high = found < index ? high : middle;
    }
    return NOWHERE;
}

struct verdict judge_item(struct judge *judge, const struct item *item)
{
    const struct criteria *criteria = judge->criteria;
    const struct dex_totals *totals = judge->totals;
    struct verdict verdict = {.ruling = RULING_NO_VOTES, .top = totals->counts->devices};

    if (!criteria->for_app) {
        /* As for profman, a class counts only by its index in a dex file. */
        if (item->kind != ITEM_METHOD && item->index >= item->unit->id.type_ids) {
            return verdict;
        }
        verdict.top = item->kind == ITEM_METHOD ? totals->top_method : totals->top_class;
    }
    verdict.threshold = general_threshold(criteria, item);
    if (item->at != NOWHERE) {
        judge_votes(judge, item, &verdict);
    }
    /* No rule file preloads a class, since one whose initialiser throws stops the boot. */
    if (item->included && item->kind != ITEM_PRELOADED) {
        if (!ruling_admits(verdict.ruling)) {
            bool is_costly = item->kind == ITEM_METHOD &&
                             items_find(&item->unit->costly, ITEM_METHOD, item->index) != NOWHERE;
            verdict.ruling = is_costly ? RULING_COSTLY : RULING_INCLUDED;
        }
        verdict.flags |= item->kind == ITEM_METHOD ? item->included & METHOD_LETTERS : 0;
    }
    if (!ruling_admits(verdict.ruling)) {
        return verdict;
    }
    if (item->kind == ITEM_PRELOADED && is_listed(judge, item, &criteria->denylist)) {
        verdict.ruling = RULING_DENYLISTED;
        return verdict;
    }
    /* Every rule file sees the item, since each reports its lines that matched nothing. */
    for (size_t i = 0; i < criteria->exclude.count; i++) {
        if (is_named_by(judge, item, criteria->exclude.at[i])) {
            verdict.ruling = RULING_EXCLUDED;
        }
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
