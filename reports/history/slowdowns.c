#include "reports/history/slowdowns.h"

#include "base/strv.h"
#include "reports/history/nights.h"
#include "results/past.h"

/* One lucky night must not become what all others are held against. */
enum { FASTER_RUNS_NEEDED = 3 };

static bool has_timings(const PastResult *seen)
{
    return seen->letter == past_letter(VERDICT_PASS) ||
           seen->letter == past_letter(VERDICT_FLAKY) || seen->letter == PAST_LETTER_SLOWER;
}

static const PastResult *open_slowdown(const PastResults *past_results)
{
    FOR_EACH (seen, *past_results)
        if (has_timings(seen))
            return seen->letter == PAST_LETTER_SLOWER ? seen : NULL;
    return NULL;
}

bool slowdowns_are_open(const PastResults *earlier)
{
    return open_slowdown(earlier) != NULL;
}

Json *slowdowns_open_timings(const PastResults *earlier)
{
    const PastResult *open = open_slowdown(earlier);
    g_autoptr(Json) details = open ? past_result_details(open) : NULL;
    return json_incref(json_object_get(details, "slower"));
}

static bool has_status(const Json *row, const char *status)
{
    return g_str_equal(json_get_text(row, "status"), status);
}

/* By more than the thresholds, whether or not that stands out from the noise. */
static bool is_worse(const Json *row)
{
    bool rose = json_get_number(row, "new") > json_get_number(row, "old");
    return has_status(row, "slower") || json_object_get(row, "looks_slower") ||
           (g_str_equal(json_get_text(row, "within"), "noise") &&
            rose == g_str_equal(json_get_text(row, "better"), "lower"));
}

static bool any_has_status(const Json *rows, const char *status)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (has_status(json_array_get(rows, i), status))
            return true;
    return false;
}

static bool any_is_worse(const Json *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (is_worse(json_array_get(rows, i)))
            return true;
    return false;
}

static bool is_faster(const Json *rows)
{
    return !any_is_worse(rows) && any_has_status(rows, "faster");
}

void slowdowns_keep_open(const PastResults *earlier, Json *rows, Json *kept)
{
    g_autoptr(Json) open = slowdowns_open_timings(earlier);
    size_t index;
    Json *row;
    json_array_foreach (rows, index, row) {
        if (has_status(row, "slower") || !is_worse(row) ||
            !json_has_text(open, json_get_text(row, "metric")))
            continue;
        json_object_set_new(row, "status", json_string("slower"));
        json_object_del(row, "looks_slower");
        json_object_del(row, "within");
        json_array_append(kept, row);
    }
}

Json *slowdowns_details(const CellResult *result, const RunRecord *run)
{
    Json *details = json_object(), *row;
    const BaselineResult *baseline = result->baseline;
    if (!baseline)
        return details;
    size_t index;
    json_array_foreach (baseline->timings, index, row)
        if (baseline->from_history && is_worse(row))
            json_append_to(details, has_status(row, "slower") ? "slower" : "suspects",
                           json_string(json_get_text(row, "metric")));
    if (baseline->own_verdict)
        json_object_set_new(details, "reference", reference_new(result, run));
    else if (baseline->from_history && is_faster(baseline->timings))
        json_object_set_new(details, "faster", json_true());
    return details;
}

static bool was_faster_before(const PastResults *earlier, const Json *reference)
{
    guint count = 1;
    FOR_EACH (seen, *earlier) {
        g_autoptr(Json) details = past_result_details(seen);
        if (json_object_get(details, "faster") && seen->run->at > json_get_number(reference, "at"))
            count++;
        else if (has_timings(seen))
            break;
    }
    return count >= FASTER_RUNS_NEEDED;
}

static size_t samples_in(const Json *reference)
{
    return json_array_size(json_object_get(json_object_get(reference, "samples"), "seconds"));
}

void slowdowns_take_metric(Json *into, const Json *from, const char *name)
{
    for (const char *const *field = WORDS("metrics", "units", "better"); *field; field++) {
        if (!json_object_get(into, *field))
            json_object_set_new(into, *field, json_object());
        json_object_del(json_object_get(into, *field), name);
        json_object_set(json_object_get(into, *field), name,
                        json_object_get(json_object_get(from, *field), name));
    }
    Json *samples = json_object_get(json_object_get(into, "samples"), "metrics");
    json_object_del(samples, name);
    json_object_set(
        samples, name,
        json_object_get(json_object_get(json_object_get(from, "samples"), "metrics"), name));
}

/* A metric that is new, or has another unit, joins the others, which stay as they are. */
static Json *with_new_metrics(const Json *old, const Json *own)
{
    Json *next = NULL, *metrics = json_object_get(own, "metrics"), *unused;
    const char *name;
    json_object_foreach (metrics, name, unused) {
        if (json_object_get(json_object_get(old, "metrics"), name) &&
            g_str_equal(json_get_text(json_object_get(old, "units"), name),
                        json_get_text(json_object_get(own, "units"), name)))
            continue;
        next = next ? next : json_deep_copy(old);
        slowdowns_take_metric(next, own, name);
        json_object_set(next, "at", json_object_get(own, "at"));
    }
    return next;
}

Json *slowdowns_next_reference(const Json *old, Json *own, const Json *rows,
                               const PastResults *earlier)
{
    if (samples_in(own) < 2 || any_has_status(rows, "slower"))
        return NULL;
    bool has_more =
        old && samples_in(own) > samples_in(old) && !(nights_make_up(old) && any_is_worse(rows));
    if (!old || (has_more && any_has_status(rows, "too-few-samples")) ||
        (is_faster(rows) && was_faster_before(earlier, old))) {
        json_object_set(own, "accepted_at", json_object_get(old, "accepted_at"));
        return json_incref(own);
    }
    return with_new_metrics(old, own);
}

Json *slowdowns_accept(const PastResults *past_results)
{
    const PastResult *open = open_slowdown(past_results);
    g_autoptr(Json) details = open ? past_result_details(open) : NULL;
    Json *reference = json_incref(json_object_get(details, "reference"));
    json_object_set(reference, "accepted_at", json_object_get(reference, "at"));
    return reference;
}
