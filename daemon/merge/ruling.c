#include "merge/ruling.h"

static const struct {
    const char *name;
    const char *reason;
} rulings[RULING_COUNT] = {
    [RULING_NO_VOTES] = {"no_votes", "no sample has it"},
    [RULING_BELOW_THRESHOLD] = {"below_threshold", "it is below the threshold"},
    [RULING_BELOW_ENTRY_MARGIN] = {"below_entry_margin",
                                   "it is not in the baseline, and does not clear --entry-margin"},
    [RULING_TOO_FEW_PACKAGES] = {"too_few_packages",
                                 "too few packages use it for --min-package-share"},
    [RULING_NO_LETTERS] = {"no_letters",
                           "none of its flags has the share of votes that its threshold asks"},
    [RULING_DENYLISTED] = {"denylisted", "the denylist names it"},
    [RULING_EXCLUDED] = {"excluded", "an --exclude rule names it"},
    [RULING_RESTRICTED] = {"restricted", "no --restrict rule names it"},
    [RULING_OVER_BUDGET] = {"over_budget", "the budget has no room for it"},
    [RULING_BUDGET] = {"budget", "the budget has room for it"},
    [RULING_SPECIAL_SHARE] =
        {"special_package_share",
         "a package of --special-package-share uses it on enough of its devices"},
    [RULING_THRESHOLD] = {"threshold", "it reaches the threshold"},
    [RULING_SPECIAL_PACKAGE] =
        {"special_package", "it reaches the lower threshold of a --special-package that uses it"},
    [RULING_MARGIN] = {"margin", "it is in the baseline, and within --margin of the threshold"},
    [RULING_ALWAYS_PACKAGE] = {"always_package", "an --always-package uses it"},
    [RULING_INCLUDED] = {"included", "an --include rule names it"},
    [RULING_COSTLY] = {"costly",
                       "its name has the share of measured time that --admit-costly asks"},
};

const char *item_kind_name(enum item_kind kind)
{
    static const char *const names[ITEM_KIND_COUNT] = {"method", "class", "preloaded"};
    return names[kind];
}

const char *ruling_name(enum ruling ruling)
{
    return rulings[ruling].name;
}

const char *ruling_reason(enum ruling ruling)
{
    return rulings[ruling].reason;
}
