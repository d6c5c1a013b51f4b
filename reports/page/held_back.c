#include "reports/page/held_back.h"

#include "base/text.h"
#include "reports/html.h"

#include <string.h>

enum { MOST_REASONS = 50 };

static void reason_free(void *data)
{
    Reason *reason = data;
    g_free(reason->label);
    g_free(reason->reason);
    g_free(reason->ticket);
    g_free(reason);
}

HeldBack held_back_new(void)
{
    return (HeldBack){ g_ptr_array_new_with_free_func(reason_free),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
}

void held_back_clear(HeldBack *held)
{
    g_hash_table_unref(held->by_key);
    g_ptr_array_unref(held->reasons);
}

static char *reason_text(const CellResult *result)
{
    const GateResult *gate = result->gate;
    if (result->known && *text_or_empty(result->known->reason))
        return g_strdup(result->known->reason);
    /* The message of a known failure begins with its name, which the label has. */
    const char *own = result->known ? strstr(text_or_empty(result->message), "; ") : NULL;
    if (result->known || !gate)
        return g_strdup(own ? own + strlen("; ") : text_or_empty(result->message));
    const char *reason = text_or_empty(gate->reason);
    return g_strdup_printf("requires %s, found %s%s%s", gate->require, text_or_empty(gate->found),
                           *reason ? ": " : "", reason);
}

void held_back_note(HeldBack *held, const Entry *entry, const CellResult *result)
{
    if (entry->verdict != VERDICT_SKIP && entry->verdict != VERDICT_XFAIL)
        return;
    const KnownResult *known = result->known;
    const GateResult *gate = result->gate;
    const char *ticket = known ? known->ticket : gate ? gate->ticket : NULL;
    g_autofree char *label = known  ? g_strconcat("known failure ", known->name, NULL)
                             : gate ? g_strconcat("gate ", gate->name, NULL)
                                    : g_strdup("");
    g_autofree char *why = reason_text(result);
    g_autofree char *key = g_strconcat(label, "\n", known ? "" : why, NULL);
    Reason *reason = g_hash_table_lookup(held->by_key, key);
    if (!reason && held->reasons->len < MOST_REASONS) {
        reason = g_new(Reason, 1);
        *reason = (Reason){ entry, 0, g_steal_pointer(&label), g_steal_pointer(&why),
                            g_strdup(text_or_empty(ticket)) };
        g_ptr_array_add(held->reasons, reason);
        g_hash_table_insert(held->by_key, g_steal_pointer(&key), reason);
    }
    ++*(reason ? &reason->cells : &held->unlisted);
}

void held_back_add(GString *html, const HeldBack *held, const Results *results)
{
    if (held->reasons->len == 0)
        return;
    html_add(html, "<section class=\"card\" id=\"held\"><h2>Held back and known</h2>");
    html_open_table(html, "pairs");
    for (guint i = 0; i < held->reasons->len; i++) {
        const Reason *reason = held->reasons->pdata[i];
        html_add(html, "<tr><th nowrap align=\"left\">");
        html_add_verdict(html, reason->first->verdict);
        html_add(html, "<th nowrap align=\"left\"><a href=\"#");
        html_add_cell_anchor(html, results, reason->first);
        html_add(html, "\">%u cell%s</a><td><b>%s</b> %s ", reason->cells,
                 text_plural(reason->cells), reason->label, reason->reason);
        html_add_ticket(html, reason->ticket);
    }
    html_add(html, "</table>");
    if (held->unlisted)
        html_add(html, "<p class=\"aside\">%u more cells have other reasons.</p>", held->unlisted);
    html_add(html, "</section>\n");
}
