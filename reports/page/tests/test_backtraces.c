#include "reports/page/backtraces.h"
#include "reports/page/strips.h"
#include "tests/support/quoted_json.h"

#define OWN "{'function': 'f', 'file': 'a.c', 'line': 3, 'own': true, 'source': 'p<q;'}"
#define IN_LIBC "{'function': 'memcpy', 'module': 'libc.so.6'}"
#define AT_OWN "f a.c:3 p&lt;q;"

/* Without markup, but with [ and ] around what is folded. */
static char *plain(const GString *html)
{
    g_autoptr(GRegex) fold = g_regex_new("<details class=\"whole\">(.*)</details>", 0, 0, NULL);
    g_autoptr(GRegex) markup = g_regex_new("(<[^>]*>| )+", 0, 0, NULL);
    g_autofree char *marked = g_regex_replace(fold, html->str, -1, 0, "[\\1]", 0, NULL);
    return g_strstrip(g_regex_replace_literal(markup, marked, -1, 0, " ", 0, NULL));
}

static const struct {
    const char *members, *text;
    bool has_lead;
} cells[] = {
    { "'culprits': [2], 'ranks': [{'rank': 0, 'stack': [" OWN "]}, {'rank': 1, 'stack': [" OWN
      "]}, {'rank': 2, 'signal': 'SIGSEGV', 'stack': [" IN_LIBC ", " OWN ", " IN_LIBC "]}]",
      "Backtrace rank 2 SIGSEGV, in memcpy " AT_OWN " ranks 0-1 " AT_OWN
      " [ All frames and threads D ]",
      true },
    { "'culprits': [0], 'ranks': [{'rank': 0, 'findings': [{'summary': 'leak', 'stack': [" OWN
      "]}]}]",
      "Backtrace rank 0 leak " AT_OWN " [ All frames and threads D ]", true },
    /* Nothing is folded where no frame is the user's, as in the journal of an earlier release. */
    { "'culprits': [0], 'ranks': [{'rank': 0, 'stack': [" IN_LIBC "]}]", "Backtrace D" },
    /* Nor where that would hide the log of a kernel's build. */
    { "'ranks': [{'rank': 0, 'stack': [" OWN "], 'errors': [{'call': 'clBuildProgram'}]}]",
      "Backtrace rank 0 " AT_OWN " All frames and threads D" },
    { "'verdict': 'flaky', 'signature': 's', 'history': [{'signature': 's', 'culprits': [0], "
      "'ranks': [{'rank': 0, 'stack': [" OWN "]}]}]",
      "Backtrace D", true },
};

START_TEST(test_own_frames_lead)
{
    g_autofree char *text = g_strdup_printf("{'diagnosis': 'D', %s}", cells[_i].members);
    g_autoptr(Json) json = quoted_json(text);
    g_autoptr(CellResult) result = cell_result_from_json(json);
    g_autoptr(GString) html = g_string_new(NULL);
    backtraces_add(html, result);
    g_autofree char *shown = plain(html);
    ck_assert_str_eq(shown, cells[_i].text);
    ck_assert((backtraces_lead(result) != NULL) == cells[_i].has_lead);
}
END_TEST

static const struct {
    const char *past, *text;
} strips[] = {
    { "{'verdicts': 'ppfSS', 'commits': ['a', 'b', 'c', 'd', 'e']}", "a ✓ ✓ c ± d ▲ ▲" },
    { "{'verdicts': 'pfpfp', 'commits': ['0123456789ab+', 'b', 'c', 'd', 'e']}",
      "0123456+ ✓ ± ✓ d ± e ✓" },
    { "{'verdicts': 'pF', 'days': ['2027-01-30', '<']}", "2027-01-30 ✓ &lt; ✗" },
    { "{'verdicts': 'é'}", "∅ ∅" },
    { "{}", "" },
};

START_TEST(test_a_strip_names_where_each_verdict_began)
{
    g_autoptr(Json) json = json_pack("{so}", "past", quoted_json(strips[_i].past));
    g_autoptr(CellResult) result = cell_result_from_json(json);
    g_autoptr(GString) html = g_string_new(NULL);
    strips_add(html, result, result->past);
    g_autofree char *shown = plain(html);
    ck_assert_str_eq(shown, strips[_i].text);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_own_frames_lead, cells);
    ADD_TABLE_TEST(tests, test_a_strip_names_where_each_verdict_began, strips);
}
