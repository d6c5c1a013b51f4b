#include "runner/cell/sub_results/parse.h"
#include "tests/support/suite_text.h"

#include <string.h>

#define GTEST_BEGIN "[==========] Running 1 test from 1 test suite.\n"
#define GTEST_END "[==========] 1 test from 1 test suite ran. (0 ms total)\n"

/* `summary` is "PASSED FAILED SKIPPED", the results as "verdict name: message;", and any flaw. */
static const struct {
    const char *format, *text, *summary;
} rows[] = {
    { "tap", "1..2\nok 1 - a\nok 2 b\n", "2 0 0 pass a; pass b;" },
    { "tap", "TAP version 14\r\nok\r\nnot ok\r\n1..2", "1 1 0 pass test 1; fail test 2;" },
    { "tap",
      "\xef\xbb\xbf"
      "1..1\n\x1b[32mok\x1b[0m 1 a\n",
      "1 0 0 pass a;" },
    { "tap", "1..2\nok 2 b\nok 1 a\n", "2 0 0 pass b; pass a;" },
    { "tap", "1..1\nnot ok 1 a\n# got 1\n# wanted 2\nnoise\n# more\n",
      "0 1 0 fail a: got 1 wanted 2;" },
    { "tap", "# first\nnot ok 1 a\n# second\nok 2 b\n1..2\n", "1 1 0 fail a; pass b;" },
    { "tap", "# first\nnot ok 1 a\n# got 1\n# second\nok 2 b\n1..2\n",
      "1 1 0 fail a: got 1; pass b;" },
    { "tap", "1..2\nnot ok 1 a\n# got 1\nok 2 b\n", "1 1 0 fail a: got 1; pass b;" },
    { "tap", "1..2\nnot ok 1 a\n# Subtest: b\n    ok 1 c\nok 2 b\n", "1 1 0 fail a; pass b;" },
    { "tap", "1..2\nnot ok 1 a\n    ok 1 c\n    1..1\nok 2 b\n", "1 1 0 fail a; pass b;" },
    { "tap", "1..1\n\x1b[2K\x1b(B\x1b[?25lnot ok 1 a\x1b[m\n", "0 1 0 fail a;" },
    { "tap", "1..1\nnot ok 1 a\n  ---\n  message: off\n  ...\n", "0 1 0 fail a: message: off;" },
    { "tap", "1..2\nok 1 a # SKIP no GPU\nok 2 # skipped: b\n",
      "0 0 2 skip a: no GPU; skip test 2: b;" },
    { "tap", "1..2\nnot ok 1 a # TODO x\nok 2 b # todo y\n",
      "1 0 1 skip a: TODO x; pass b: todo y;" },
    { "tap", "1..1\nnot ok 1 a # SKIP\n", "0 1 0 fail a;" },
    { "tap", "1..2\nnot ok 1 a \\# TODO\nnot ok 2 b # todos\n", "0 2 0" },
    { "tap", "1..1\n    not ok 1 inner # TODO\n    1..1\nok 1 outer\n", "1 0 0 pass outer;" },
    { "tap", "1..0 # SKIP no GPU\n", "0 0 1 skip all tests: no GPU;" },
    { "tap", "okay\nnot okay\n1..3 of 7\n", "unrecognised" },
    { "tap", "1..3\nok 1\nok 2\n", "2 0 0 ! plans 3 tests, but has 2" },
    { "tap", "1..1\nok\nok\n", "2 0 0 ! plans 1 tests, but has 2" },
    { "tap", "ok 1\n", "1 0 0 ! has no plan" },
    { "tap", "1..2\nok 1\nok 1\n", "2 0 0 ! has test 1 twice" },
    { "tap", "1..2\nok 1\nok 99999999999999999999999\n", "2 0 0 ! has test 18446744073709551615" },
    { "tap", "1..1\nok 1\n1..1\n", "1 0 0 ! has two plans" },
    { "tap", "ok 1\n1..2\nok 2\n", "2 0 0 ! has tests on both sides" },
    { "tap", "1..1\nok 1\nBail out! no disk\n", "1 0 0 ! says: Bail out! no disk" },

    { "gtest",
      GTEST_BEGIN "[ RUN      ] A.B\nx[       OK ] A.B (0 ms)\n" GTEST_END "[  PASSED  ] 1 test.\n",
      "1 0 0 pass A.B;" },
    { "gtest",
      GTEST_BEGIN "[ RUN      ] A.B\nnoise\na.cc:3: Failure\nwrong\n[  FAILED  ] A.B, where x (0 "
                  "ms)\n" GTEST_END "[  FAILED  ] 1 test, listed below:\n[  FAILED  ] A.B\n",
      "0 1 0 fail A.B: a.cc:3: Failure wrong;" },
    { "gtest", GTEST_END "[  PASSED  ] 3 tests.\n" GTEST_END "[  PASSED  ] 3 tests.\n", "6 0 0" },
    { "gtest", GTEST_END "[  PASSED  ] 1 test.\n[  FAILED  ] 0 tests, listed below:\n",
      "1 0 0 ! reports a failure outside" },
    { "gtest",
      GTEST_BEGIN
      "[  FAILED  ] A.B (0 ms)\n[----------] Global test environment tear-down\na.cc:3: "
      "Failure\n" GTEST_END "[  FAILED  ] 1 test, listed below:\n",
      "0 1 0 ! reports a failure outside" },
    { "gtest", GTEST_BEGIN "[ RUN      ] A.B\n", "0 0 0 ! ends in the middle of A.B" },
    { "gtest", GTEST_BEGIN "[ RUN      ] A.B\n[       OK ] A.B (0 ms)\n", "1 0 0 ! ends before" },
    { "gtest",
      "{\"testsuites\": [{\"testsuite\": [{\"name\": \"B\", \"classname\": \"A\", \"status\": "
      "\"RUN\"}]}]}",
      "1 0 0 pass A.B;" },
    { "gtest", "{\"testsuites\": [{\"testsuite\": [", "0 0 0 ! is not JSON" },
    { "gtest", "{\"failures\": 1, \"testsuites\": []}", "0 0 0 ! counts failures" },
    { "gtest", "{\"other\": 1}", "unrecognised" },

    { "check", "Running suite(s): s\n100%: Checks: 2, Failures: 0, Errors: 0\n", "2 0 0" },
    { "check",
      "Running suite(s): s\n50%: Checks: 2, Failures: 1, Errors: 0\na.c:4:F:my group:t:3: a:b\n",
      "1 1 0 fail my group.t/3: a.c:4: a:b;" },
    { "check", "50%: Checks: 2, Failures: 0, Errors: 1\n", "1 1 0 ! counts 1 failed" },
    { "check", "Running suite(s): s\n", "0 0 0 ! ends before" },
    { "check",
      "<testsuites><suite><test "
      "result='error'><fn>a.c:5</fn><id>t</id><description>g</description><message>m</message></"
      "test></suite></testsuites>",
      "0 1 0 fail g.t: a.c:5: m;" },

    { "junit", "<testsuite><testcase classname='A' name='b &amp; c'/></testsuite>",
      "1 0 0 pass A.b & c;" },
    { "junit",
      "<testsuite><testcase name='b'><failure><![CDATA[\n<x>]]></failure><skipped "
      "message='s'/></testcase></testsuite>",
      "0 0 1 skip b: s;" },
    { "junit",
      "<testsuite failures='1'><testcase name='b'><skipped message='may fail'/><failure "
      "message='f'/></testcase><testcase name='c'/></testsuite>",
      "1 0 1 skip b: may fail; pass c;" },
    { "junit",
      "<testsuite><testcase name='b'><skipped/></testcase><testcase "
      "name='c'><failure><![CDATA[\n<x>]]></failure></testcase></testsuite>",
      "0 1 1 skip b; fail c: <x>;" },
    { "junit",
      "<testsuite><testcase name='b'><skipped message='s'/><error "
      "message='e'/></testcase></testsuite>",
      "0 1 0 fail b: e;" },
    { "junit",
      "<testsuite><testcase "
      "name='b'><flakyFailure/><system-out>\xff\x01</system-out></testcase></testsuite>",
      "1 0 0 pass b;" },
    { "junit",
      "<testsuites><testsuite><testsuite><testcase name='b' "
      "status='notrun'/></testsuite></testsuite></testsuites>",
      "0 0 1 skip b;" },
    { "junit",
      "<testsuite><testcase name='b' status='notrun'><skipped message='Unable to find "
      "executable'/></testcase></testsuite>",
      "0 1 0 fail b: Unable to find executable;" },
    { "junit", "<testsuite errors='1'><testcase name='b'/></testsuite>",
      "1 0 0 ! counts failures" },
    { "junit", "<testsuite><error message='e'/><testcase name='b'/></testsuite>",
      "1 0 0 ! reports a failure outside" },
    { "junit", "<testsuite><testcase name='b'/>", "1 0 0 ! is not well-formed" },
    { "junit", "<!DOCTYPE a [<!ENTITY e 'x'>]><testsuite><testcase name='&e;'/></testsuite>",
      "0 0 0 ! is not well-formed" },
    { "junit", "<html/>", "unrecognised" },
    { "junit", "", "unrecognised" },
};

/* Takes the reading. */
static char *summarise(Reading *taken)
{
    g_autoptr(Reading) reading = taken;
    if (!reading->recognised)
        return g_strdup("unrecognised");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u %u %u", reading->counts[VERDICT_PASS], reading->counts[VERDICT_FAIL],
                    reading->counts[VERDICT_SKIP]);
    if (reading->flaw)
        g_string_append_printf(text, " ! %s", reading->flaw);
    FOR_EACH (result, reading->results) {
        const char *message = result->message;
        g_string_append_printf(text, " %s %s%s%s;", verdict_name(result->verdict), result->name,
                               *message ? ": " : "", message);
    }
    return g_string_free(text, FALSE);
}

START_TEST(test_row)
{
    g_autofree char *summary =
        summarise(results_parse(rows[_i].format, rows[_i].text, strlen(rows[_i].text)));
    ck_assert_msg(g_str_has_prefix(summary, rows[_i].summary), "%s", summary);
    ck_assert_msg(!strstr(summary, " ! ") == !strstr(rows[_i].summary, " ! "), "%s", summary);
}
END_TEST

static void mutate(GRand *random, GString *text)
{
    const char *other = rows[g_rand_int_range(random, 0, G_N_ELEMENTS(rows))].text;
    gssize place = g_rand_int_range(random, 0, (int)text->len + 1);
    int kind = g_rand_int_range(random, 0, 3);
    if (kind == 0)
        g_string_insert_c(text, place, (char)g_rand_int(random));
    else if (kind == 1)
        g_string_insert(text, place, other + g_rand_int_range(random, 0, (int)strlen(other) + 1));
    else
        g_string_erase(text, place,
                       g_rand_int_range(random, 0, (int)((gssize)text->len - place) + 1));
}

static Reading *read_in_pieces(const char *format, const GString *text, size_t piece)
{
    ResultStream *stream = result_stream_new(format);
    for (size_t at = 0; at < text->len; at += piece)
        result_stream_feed(stream, text->str + at, MIN(piece, text->len - at));
    return result_stream_finish(stream);
}

/* Whatever the bytes, the results are valid text, and do not depend on how the reads fall. */
START_TEST(test_damaged_row)
{
    const char *rounds = g_getenv("RANKGRID_FUZZ_ROUNDS");
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    for (guint64 round = rounds ? g_ascii_strtoull(rounds, NULL, 10) : 20; round > 0; round--) {
        g_autoptr(GString) text = g_string_new(rows[_i].text);
        for (int changes = g_rand_int_range(random, 1, 5); changes > 0; changes--)
            mutate(random, text);
        g_autofree char *summary = summarise(results_parse(rows[_i].format, text->str, text->len));
        if (!g_utf8_validate(summary, -1, NULL))
            ck_abort_msg("not valid: %s", summary);
        if (g_str_equal(rows[_i].format, "junit"))
            continue;
        g_autofree char *whole = summarise(read_in_pieces(rows[_i].format, text, text->len + 1));
        g_autofree char *split = summarise(read_in_pieces(rows[_i].format, text, 1 + round % 7));
        if (!g_str_equal(whole, split))
            ck_abort_msg("%s, but in pieces %s", whole, split);
    }
}
END_TEST

START_TEST(test_failure_among_many)
{
    g_autoptr(GString) text = g_string_new("1..50002\n");
    for (int i = 1; i <= 50001; i++)
        g_string_append_printf(text, "ok %d\n", i);
    g_string_append(text, "not ok 50002 last\n");
    g_autoptr(Reading) reading = results_parse("tap", text->str, text->len);
    ck_assert_uint_eq(reading->counts[VERDICT_PASS], 50001);
    ck_assert_uint_eq(reading->results.len, READING_MOST_KEPT + 1);
    ck_assert_str_eq(reading->results.items[READING_MOST_KEPT].name, "last");
}
END_TEST

static const struct {
    const char *format, *text;
    double seconds; /* of the last result; negative for none */
    int number;
} last_results[] = {
    { "gtest", "[       OK ] A.B (1 ms)\n[  FAILED  ] A.B, where x = (3, 4) (1500 ms)\n", 1.5 },
    { "gtest", "{\"testsuites\": [{\"testsuite\": [{\"name\": \"B\", \"time\": \"0.25s\"}]}]}",
      0.25 },
    { "junit", "<testsuite><testcase name='b'/><testcase name='b' time='2'/></testsuite>", 2, 2 },
    { "junit", "<testsuite><testcase name='a' time='2'/><testcase name='b'/></testsuite>", -1 },
    { "junit", "<testsuite><testcase name='b' time='1e999'/></testsuite>", -1 },
    { "check", "<testsuites><test><id>t</id><duration>-1.0</duration></test></testsuites>", -1 },
    { "tap", "1..3\nok a\nnot ok a\nok a\n", -1, 3 },
};

START_TEST(test_time_and_number)
{
    const char *text = last_results[_i].text;
    g_autoptr(Reading) reading = results_parse(last_results[_i].format, text, strlen(text));
    const SubResult *last = reading->last;
    ck_assert_double_eq(last->seconds.set ? last->seconds.value : -1, last_results[_i].seconds);
    ck_assert_int_eq(last->number, last_results[_i].number);
}
END_TEST

START_TEST(test_verdict_after_a_long_line)
{
    g_autofree char *filler = g_strnfill(100000, 'x');
    g_autofree char *text =
        g_strconcat(GTEST_BEGIN, filler, "[  FAILED  ] A.B (0 ms)\n" GTEST_END, NULL);
    g_autofree char *summary = summarise(results_parse("gtest", text, strlen(text)));
    ck_assert_str_eq(summary, "0 1 0 fail A.B;");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_row, rows);
    ADD_TABLE_TEST(tests, test_damaged_row, rows);
    ADD_TABLE_TEST(tests, test_time_and_number, last_results);
    tcase_add_test(tests, test_failure_among_many);
    tcase_add_test(tests, test_verdict_after_a_long_line);
}
