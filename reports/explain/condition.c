#include "reports/explain/condition.h"

#include "matrix/yaml/limits.h"

#include <string.h>

/* Few boxes, each bounded in few dimensions, that hold the failing points and no passing one */

enum {
    MASK_WORDS = (DIMENSION_FIRST_AXIS + LIMIT_AXES + 1) / 64 + 1,
    MOST_DIMENSIONS = 4, /* that are searched for the best choice; more are chosen greedily */
    MOST_CHOICES = 64,
    MOST_BRANCHES = 20000,
};

/* A set of dimensions. */
typedef struct {
    guint64 words[MASK_WORDS];
} Mask;

static bool mask_has(const Mask *mask, guint dimension)
{
    return mask->words[dimension / 64] >> dimension % 64 & 1;
}

static void mask_flip(Mask *mask, guint dimension)
{
    mask->words[dimension / 64] ^= (guint64)1 << dimension % 64;
}

static int mask_shared(const Mask *a, const Mask *b)
{
    int count = 0;
    for (int i = 0; i < MASK_WORDS; i++)
        count += __builtin_popcountll(a->words[i] & b->words[i]);
    return count;
}

static int mask_size(const Mask *mask)
{
    return mask_shared(mask, mask);
}

static guint mask_hash(const void *mask)
{
    guint64 hash = 0;
    for (int i = 0; i < MASK_WORDS; i++)
        hash = (hash ^ ((const Mask *)mask)->words[i]) * 0x9e3779b97f4a7c15;
    return (guint)(hash >> 32);
}

static gboolean mask_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Mask)) == 0;
}

static int compare_masks(const void *a, const void *b)
{
    return mask_size(*(const Mask *const *)a) - mask_size(*(const Mask *const *)b);
}

static bool may_bound(const Space *space, const bool *box, guint dimension)
{
    guint first = dimension_level(space_dimension(space, dimension), 0);
    return !(box[first] && space_is_absent(space, first));
}

/* For the passing points, the dimensions in which each is outside the box: each set once, the
 * smallest first. To keep them all out, a choice of dimensions must meet every set. */
static GPtrArray *outside_dimensions(const Space *space, const bool *box, const GPtrArray *passing)
{
    GPtrArray *masks = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(mask_hash, mask_equal);
    guint width = space_width(space);
    Mask boundable = { 0 };
    for (guint dimension = 0; dimension < width; dimension++)
        if (may_bound(space, box, dimension))
            mask_flip(&boundable, dimension);
    for (guint i = 0; i < passing->len; i++) {
        const guint *point = passing->pdata[i];
        Mask mask = { 0 };
        for (guint dimension = 0; dimension < width; dimension++)
            if (!box[point[dimension]] && mask_has(&boundable, dimension))
                mask_flip(&mask, dimension);
        if (g_hash_table_contains(seen, &mask))
            continue;
        Mask *kept = g_new(Mask, 1);
        *kept = mask;
        g_ptr_array_add(masks, kept);
        g_hash_table_add(seen, kept);
    }
    g_ptr_array_sort(masks, compare_masks);
    return masks;
}

static const Mask *first_unmet(const GPtrArray *outside, const Mask *choice)
{
    for (guint i = 0; i < outside->len; i++)
        if (mask_shared(outside->pdata[i], choice) == 0)
            return outside->pdata[i];
    return NULL;
}

typedef struct {
    const GPtrArray *outside;
    guint width;
    GArray *choices; /* Mask */
    int branches;
} ChoiceSearch;

static void search_choices(ChoiceSearch *search, Mask choice, int more)
{
    if (search->choices->len == MOST_CHOICES || ++search->branches > MOST_BRANCHES)
        return;
    for (guint i = 0; i < search->choices->len; i++) {
        const Mask *earlier = &g_array_index(search->choices, Mask, i);
        if (mask_shared(earlier, &choice) == mask_size(earlier))
            return;
    }
    const Mask *unmet = first_unmet(search->outside, &choice);
    if (!unmet)
        g_array_append_val(search->choices, choice);
    for (guint dimension = 0; unmet && more > 0 && dimension < search->width; dimension++) {
        if (!mask_has(unmet, dimension))
            continue;
        mask_flip(&choice, dimension);
        search_choices(search, choice, more - 1);
        mask_flip(&choice, dimension);
    }
}

static Mask choose_greedily(const Space *space, const bool *box, const GPtrArray *outside)
{
    Mask choice = { 0 };
    for (guint dimension = 0; dimension < space_width(space); dimension++)
        if (may_bound(space, box, dimension))
            mask_flip(&choice, dimension);
    for (guint dimension = space_width(space); dimension-- > 0;) {
        if (!mask_has(&choice, dimension))
            continue;
        mask_flip(&choice, dimension);
        if (first_unmet(outside, &choice))
            mask_flip(&choice, dimension);
    }
    return choice;
}

static GArray *find_choices(const Space *space, const bool *box, const GPtrArray *outside,
                            bool smallest_only)
{
    ChoiceSearch search = { outside, space_width(space), g_array_new(FALSE, FALSE, sizeof(Mask)) };
    for (int size = 0; size <= MOST_DIMENSIONS && !(smallest_only && search.choices->len > 0);
         size++)
        search_choices(&search, (Mask){ 0 }, size);
    if (search.choices->len == 0) {
        Mask choice = choose_greedily(space, box, outside);
        g_array_append_val(search.choices, choice);
    }
    return search.choices;
}

typedef struct {
    const Space *space;
    const GPtrArray *failing, *passing;
    GPtrArray *left; /* the failing points that no box holds yet */
} Separation;

static void mark_neighbours(const Separation *separation, const bool *box, guint dimension,
                            const GPtrArray *points, bool value, bool *marks)
{
    for (guint i = 0; i < points->len; i++) {
        const guint *point = points->pdata[i];
        if (box_miss(separation->space, box, point) == (int)dimension &&
            !space_is_absent(separation->space, point[dimension]))
            marks[point[dimension]] = value;
    }
}

/* Frees the other dimensions, and in the chosen ones takes in the levels that have only failed. */
static bool *grow(const Separation *separation, const bool *seed, const Mask *choice)
{
    const Space *space = separation->space;
    bool *box = box_copy(space, seed);
    for (guint dimension = 0; dimension < space_width(space); dimension++)
        if (!mask_has(choice, dimension))
            box_set_dimension(space, box, dimension, true);
    for (guint dimension = 0; dimension < space_width(space); dimension++) {
        if (!mask_has(choice, dimension))
            continue;
        bool *wider = box_copy(space, box);
        mark_neighbours(separation, box, dimension, separation->failing, true, wider);
        mark_neighbours(separation, box, dimension, separation->passing, false, wider);
        g_free(box);
        box = wider;
    }
    return box;
}

/* More points first, then fewer dimensions, then fewer levels in them. */
static gint64 score_box(const Separation *separation, const bool *box, const Mask *choice)
{
    gint64 held = 0, levels = 0;
    for (guint i = 0; i < separation->left->len; i++)
        held += box_holds(separation->space, box, separation->left->pdata[i]);
    for (guint level = 0; level < separation->space->levels->len; level++)
        levels += box[level] && mask_has(choice, space_level(separation->space, level)->dimension);
    return (held << 36) - ((gint64)mask_size(choice) << 24) - levels;
}

static bool *next_box(const Separation *separation)
{
    g_autofree bool *seed = box_around(separation->space, separation->left);
    g_autoptr(GPtrArray) outside = outside_dimensions(separation->space, seed, separation->passing);
    bool takes_all = outside->len == 0 || mask_size(outside->pdata[0]) > 0;
    if (!takes_all) {
        g_free(seed);
        seed = box_around(separation->space, &(GPtrArray){ separation->left->pdata, 1 });
        g_ptr_array_unref(outside);
        outside = outside_dimensions(separation->space, seed, separation->passing);
    }
    g_autoptr(GArray) choices = find_choices(separation->space, seed, outside, takes_all);
    bool *best = NULL;
    gint64 best_score = G_MININT64;
    for (guint i = 0; i < choices->len; i++) {
        bool *box = grow(separation, seed, &g_array_index(choices, Mask, i));
        gint64 found = score_box(separation, box, &g_array_index(choices, Mask, i));
        g_free(found > best_score ? best : box);
        best = found > best_score ? box : best;
        best_score = MAX(best_score, found);
    }
    return best;
}

static bool *loose_box(const Separation *separation)
{
    bool *box = box_around(separation->space, separation->failing);
    for (guint dimension = 0; dimension < space_width(separation->space); dimension++)
        if (!may_bound(separation->space, box, dimension))
            box_set_dimension(separation->space, box, dimension, true);
    return box;
}

/* Copies the points side by side, and lists the copies in `copies`. The caller frees the result. */
static guint *pack(const Space *space, const GPtrArray *points, GPtrArray *copies)
{
    size_t width = space_width(space);
    guint *block = g_new(guint, width * points->len);
    for (guint i = 0; i < points->len; i++)
        g_ptr_array_add(copies, memcpy(block + i * width, points->pdata[i], width * sizeof *block));
    return block;
}

/* Returns the boxes, which the array frees. If it would take more than `most`, there is one, around
 * all that fail. A box is bounded only in axes that all its points have. */
static GPtrArray *separate_points(const Space *space, const GPtrArray *failing,
                                  const GPtrArray *passing, guint most)
{
    g_autoptr(GPtrArray) left = g_ptr_array_sized_new(failing->len);
    for (guint i = 0; i < failing->len; i++)
        g_ptr_array_add(left, failing->pdata[i]);
    /* They are read hundreds of times, which is slow while they lie scattered. */
    g_autoptr(GPtrArray) packed = g_ptr_array_sized_new(passing->len);
    g_autofree guint *block G_GNUC_UNUSED = pack(space, passing, packed);
    Separation separation = { space, failing, packed, left };
    GPtrArray *boxes = g_ptr_array_new_with_free_func(g_free);
    while (left->len > 0 && boxes->len < most) {
        bool *box = next_box(&separation);
        g_ptr_array_add(boxes, box);
        guint kept = 0;
        for (guint i = 0; i < left->len; i++)
            if (!box_holds(space, box, left->pdata[i]))
                left->pdata[kept++] = left->pdata[i];
        g_ptr_array_set_size(left, (int)kept);
    }
    if (left->len > 0) {
        g_ptr_array_set_size(boxes, 0);
        g_ptr_array_add(boxes, loose_box(&separation));
    }
    return boxes;
}

/* The boxes in words */

typedef struct {
    Arena *arena;
    const Space *space;
    const Sample *sample;
    GPtrArray *regions;
    const Phrase **chosen; /* by dimension, on the way down */
} Wording;

static void mark(const Wording *wording, const bool *box, guint dimension, const GPtrArray *points,
                 Need need, Need *needs)
{
    for (guint i = 0; i < points->len; i++) {
        const guint *point = points->pdata[i];
        if (box_miss(wording->space, box, point) == (need == NEED_IN ? BOX_INSIDE : (int)dimension))
            needs[point[dimension]] = need;
    }
}

/* Another case is kept out by name, unless it lacks one of the axes that are named anyway. */
static void mark_other_cases(const Wording *wording, Need *needs)
{
    const GPtrArray *others = wording->sample->others;
    for (guint i = 0; i < others->len; i++) {
        const guint *point = others->pdata[i];
        bool lacks = false;
        for (guint dimension = 0; dimension < space_width(wording->space); dimension++)
            lacks |=
                wording->chosen[dimension] && space_is_absent(wording->space, point[dimension]);
        if (!lacks)
            needs[point[DIMENSION_CASE]] = NEED_OUT;
    }
}

static bool has_need(const Space *space, guint dimension, const Need *needs, Need need)
{
    const Dimension *levels = space_dimension(space, dimension);
    for (guint i = 0; i < levels->levels->len; i++)
        if (needs[dimension_level(levels, i)] == need)
            return true;
    return false;
}

static void add_region(const Wording *wording, const bool *box)
{
    Region *region = arena_new0(wording->arena, Region);
    *region = (Region){ arena_array(wording->arena),
                        arena_own(wording->arena, box_copy(wording->space, box), g_free) };
    for (guint dimension = 0; dimension < space_width(wording->space); dimension++)
        if (wording->chosen[dimension])
            g_ptr_array_add(region->phrases, (Phrase *)wording->chosen[dimension]);
    g_ptr_array_add(wording->regions, region);
}

static bool has_phrase(const Wording *wording)
{
    for (guint dimension = 0; dimension < space_width(wording->space); dimension++)
        if (wording->chosen[dimension])
            return true;
    return false;
}

static bool is_unbounded(const Space *space, const bool *box, guint dimension)
{
    const Dimension *levels = space_dimension(space, dimension);
    for (guint i = 0; i < levels->levels->len; i++)
        if (!box[dimension_level(levels, i)])
            return false;
    return true;
}

/* NULL where nothing need be said of the dimension. Where all fail, the case is named. */
static const GPtrArray *find_phrases(const Wording *wording, const bool *box, guint dimension)
{
    const Space *space = wording->space;
    if (dimension != DIMENSION_CASE && is_unbounded(space, box, dimension))
        return NULL;
    g_autofree Need *needs = g_new0(Need, space->levels->len);
    if (dimension == DIMENSION_CASE)
        mark_other_cases(wording, needs);
    mark(wording, box, dimension, wording->sample->passing, NEED_OUT, needs);
    mark(wording, box, dimension, wording->sample->failing, NEED_IN, needs);
    if (!has_need(space, dimension, needs, NEED_IN))
        return arena_array(wording->arena);
    if (!has_need(space, dimension, needs, NEED_OUT) &&
        (dimension != DIMENSION_CASE || has_phrase(wording)))
        return NULL;
    const GPtrArray *phrases = phrases_find(wording->arena, space, dimension, needs);
    return phrases->len > 0 ? phrases : NULL;
}

/* Words one dimension after another, the case last. A phrase may hold for more levels than the box
 * had, so each is chosen in the light of those before it. */
static void word(const Wording *wording, const bool *box, guint done)
{
    const Space *space = wording->space;
    if (done == space_width(space)) {
        add_region(wording, box);
        return;
    }
    guint dimension = (done + DIMENSION_MACHINE) % space_width(space);
    const GPtrArray *phrases = find_phrases(wording, box, dimension);
    g_autofree bool *next = box_copy(space, box);
    if (!phrases) {
        box_set_dimension(space, next, dimension, true);
        word(wording, next, done + 1);
    }
    for (guint i = 0; phrases && i < phrases->len; i++) {
        const Phrase *phrase = wording->chosen[dimension] = phrases->pdata[i];
        box_set_dimension(space, next, dimension, false);
        for (guint j = 0; j < phrase->levels->len; j++)
            next[g_array_index(phrase->levels, guint, j)] = true;
        word(wording, next, done + 1);
    }
    wording->chosen[dimension] = NULL;
}

static bool holds_elsewhere(const Space *space, const GPtrArray *regions, const Region *except,
                            const guint *point)
{
    for (guint i = 0; i < regions->len; i++) {
        const Region *region = regions->pdata[i];
        if (region != except && box_holds(space, region->box, point))
            return true;
    }
    return false;
}

static bool is_needed(const Wording *wording, const Region *region)
{
    const GPtrArray *failing = wording->sample->failing;
    for (guint i = 0; i < failing->len; i++)
        if (box_holds(wording->space, region->box, failing->pdata[i]) &&
            !holds_elsewhere(wording->space, wording->regions, region, failing->pdata[i]))
            return true;
    return false;
}

static int compare_lengths(const void *a, const void *b)
{
    return (int)(*(const Region *const *)a)->phrases->len -
           (int)(*(const Region *const *)b)->phrases->len;
}

Condition *condition_learn(Arena *arena, const Space *space, const Sample *sample, guint most_boxes)
{
    g_autofree const Phrase **chosen = g_new0(const Phrase *, space_width(space));
    Wording wording = { arena, space, sample, arena_array(arena), chosen };
    g_autoptr(GPtrArray) boxes =
        separate_points(space, sample->failing, sample->passing, most_boxes);
    for (guint i = 0; i < boxes->len; i++)
        word(&wording, boxes->pdata[i], 0);
    g_ptr_array_sort(wording.regions, compare_lengths);
    for (guint i = wording.regions->len; i-- > 0;)
        if (!is_needed(&wording, wording.regions->pdata[i]))
            g_ptr_array_remove_index(wording.regions, i);

    Condition *condition = arena_new0(arena, Condition);
    condition->regions = wording.regions;
    for (guint i = 0; i < sample->passing->len; i++)
        condition->false_positives +=
            holds_elsewhere(space, wording.regions, NULL, sample->passing->pdata[i]);
    return condition;
}

char *region_text(const Region *region, const Phrase *without)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < region->phrases->len; i++) {
        const Phrase *phrase = region->phrases->pdata[i];
        const char *words = without && phrase == without ? phrase->family : phrase->text;
        if (words)
            g_string_append_printf(text, "%s%s", text->len ? " and " : "", words);
    }
    return g_string_free(text, FALSE);
}

char *condition_text(const Condition *condition)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < condition->regions->len; i++) {
        g_autofree char *part = region_text(condition->regions->pdata[i], NULL);
        bool grouped = condition->regions->len > 1 && strstr(part, " and ");
        g_string_append_printf(text, grouped ? "%s(%s)" : "%s%s", i ? " or " : "", part);
    }
    return g_string_free(text, FALSE);
}
