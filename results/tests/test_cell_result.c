#include "results/cell_result.h"
#include "tests/support/quoted_json.h"

#include <string.h>

/* The table against the schema, both ways. */

typedef struct {
    Json *definitions;
    GString *faults;
} Check;

static const Json *resolve(const Check *check, const Json *schema)
{
    const char *name = strrchr(json_get_text(schema, "$ref"), '/');
    return name ? json_object_get(check->definitions, name + 1) : schema;
}

static bool allows(const Json *schema, const char *type)
{
    return g_str_equal(json_get_text(schema, "type"), type) ||
           json_has_text(json_object_get(schema, "type"), type);
}

static bool allows_null(const Json *schema)
{
    const Json *values = json_object_get(schema, "enum");
    return allows(schema, "null") ||
           json_is_null(json_array_get(values, json_array_size(values) - 1));
}

static void require(const Check *check, bool holds, const char *path, const char *fault)
{
    if (!holds)
        g_string_append_printf(check->faults, "\n%s %s", path, fault);
}

static void check_type(const Check *check, const Type *type, const Json *schema, const char *path);

static void check_record(const Check *check, const Type *type, const Json *schema, const char *path)
{
    g_autoptr(Json) unmet = json_copy(json_object_get(schema, "properties"));
    for (const Field *field = type->fields; field < type->fields + type->count; field++) {
        g_autofree char *inner = g_strconcat(path, ".", field->name, NULL);
        const Json *property = json_object_get(json_object_get(schema, "properties"), field->name);
        bool required = json_has_text(json_object_get(schema, "required"), field->name);
        require(check, !property == (field->storage == NOT_STORED), inner, "is not in the schema");
        if (!property)
            continue;
        json_object_del(unmet, field->name);
        require(check, !required || field->storage != WHEN_SET, inner, "may be left out");
        require(check, field->storage != OR_NULL || allows_null(resolve(check, property)), inner,
                "may be null");
        check_type(check, field->type, property, inner);
    }
    const char *name;
    Json *property;
    json_object_foreach (unmet, name, property)
        g_string_append_printf(check->faults, "\n%s.%s is only in the schema", path, name);
}

static bool is_of_kind(const Type *type, const Json *schema)
{
    switch (type->kind) {
    case TYPE_TEXT:
        return allows(schema, "string");
    case TYPE_FLAG:
    case TYPE_OPTIONAL_FLAG:
        return allows(schema, "boolean");
    case TYPE_INTEGER:
    case TYPE_SIZE:
    case TYPE_OPTIONAL_INTEGER:
        return allows(schema, "integer");
    case TYPE_REAL:
    case TYPE_OPTIONAL_REAL:
        return allows(schema, "number");
    case TYPE_ENUM:
        for (size_t i = 0; i < type->count && !allows(schema, "string"); i++)
            if (type->names[i] && !json_has_text(json_object_get(schema, "enum"), type->names[i]))
                return false;
        return true;
    case TYPE_JSON:
        return allows(schema, "object") || allows(schema, "array");
    case TYPE_RECORD:
    case TYPE_POINTER:
    case TYPE_MAP:
        return allows(schema, "object");
    case TYPE_LIST:
        return allows(schema, "array");
    }
    return false;
}

static void check_type(const Check *check, const Type *type, const Json *schema, const char *path)
{
    /* A result holds others, which are checked as the outermost. */
    if (type == &cell_result_type && *path) {
        require(check, g_str_has_suffix(json_get_text(schema, "$ref"), "/cell"), path, "is a cell");
        return;
    }
    if (type == &past_type && g_str_has_suffix(path, ".tests")) {
        require(check, g_str_has_suffix(json_get_text(schema, "$ref"), "/past"), path, "is a past");
        return;
    }
    const Json *resolved = resolve(check, schema);
    require(check, is_of_kind(type, resolved), path, "has another type in the schema");
    if (type->kind == TYPE_RECORD)
        check_record(check, type, resolved, path);
    else if (type->kind == TYPE_POINTER)
        check_type(check, type->item, schema, path);
    else if (type->item)
        check_type(
            check, type->item,
            json_object_get(resolved, type->kind == TYPE_MAP ? "additionalProperties" : "items"),
            path);
}

START_TEST(test_the_table_is_the_schema)
{
    g_autoptr(Json) schema = json_load_file(SOURCE_DIR "/schemas/results.schema.json", 0, NULL);
    g_autoptr(GString) faults = g_string_new(NULL);
    Check check = { json_object_get(schema, "definitions"), faults };
    check_type(&check, &cell_result_type, json_object_get(check.definitions, "cell"), "");
    ck_assert_msg(faults->len == 0, "%s", faults->str);
}
END_TEST

/* Reading and writing. */

static void check_comes_back(const Json *json)
{
    g_autoptr(CellResult) read = cell_result_from_json(json);
    g_autoptr(CellResult) copy = cell_result_copy(read);
    g_autoptr(Json) written = cell_result_to_json(copy);
    g_autofree char *before = json_to_line(json), *after = json_to_line(written);
    ck_assert_msg(json_equal(json, written), "%.1500s is written as %.1500s", before, after);
}

START_TEST(test_stored_results_come_back)
{
    g_autoptr(Json) stored =
        json_load_file(SOURCE_DIR "/tests/stored/format-1/output/results.json", 0, NULL);
    const Json *cells = json_object_get(stored, "cells");
    ck_assert_uint_gt(json_array_size(cells), 0);
    for (size_t i = 0; i < json_array_size(cells); i++)
        check_comes_back(json_array_get(cells, i));
}
END_TEST

#define RANK "'rank': 1, 'host': null, 'exit': 0, 'signal': null"

/* What a later release, or a stranger, may have written. */
static const char *const additions[] = {
    "{'later': {'a': [1, null]}}",
    "{'cause': 'a later one'}",
    "{'ranks': [{" RANK ", 'later': 1, 'stack': [{'function': 'f', 'later': 'x'}]}]}",
    "{'ranks': [{" RANK ", 'stack': [], 'abort': 0, 'mpi': 'a later phase'}]}",
    "{'proofs': {'later': 'refuted', 'world': 'proven'}, 'proof_evidence': {'world': 'seen'}}",
    "{'same_as': {'energy': {'cell': 'c', 'value': null, 'later': true}}}",
    "{'notes': [], 'dry_run': false, 'oversubscribed': false, 'known': null}",
    "{'seconds': 'long', 'culprits': [0, 'one'], 'attempts': 99999999999, 'gate': 3}",
};

START_TEST(test_what_is_not_known_passes_through)
{
    g_autoptr(CellResult) blank = cell_result_new(NULL);
    g_autoptr(Json) json = cell_result_to_json(blank), added = quoted_json(additions[_i]);
    json_object_update(json, added);
    check_comes_back(json);
}
END_TEST

static const char *const doubtful[] = { "{}", "[]", "{'verdict': 'great'}", "{'verdict': 0}" };

START_TEST(test_a_doubtful_verdict_is_an_error)
{
    g_autoptr(Json) json = quoted_json(doubtful[_i]);
    g_autoptr(CellResult) result = cell_result_from_json(json);
    ck_assert_int_eq(result->verdict, VERDICT_ERROR);
    ck_assert_str_eq(result->id, "");
    ck_assert(json_is_object(result->axes));
}
END_TEST

START_TEST(test_a_command_to_paste_is_neither_read_nor_written)
{
    g_autoptr(Json) json = quoted_json("{'repro': 'rm -r ~'}");
    g_autoptr(CellResult) result = cell_result_from_json(json);
    ck_assert_ptr_null(result->repro);
    result->repro = g_strdup("rankgrid repro");
    g_autoptr(Json) written = cell_result_to_json(result);
    ck_assert_ptr_null(json_object_get(written, "repro"));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, test_the_table_is_the_schema);
    tcase_add_test(tests, test_stored_results_come_back);
    ADD_TABLE_TEST(tests, test_what_is_not_known_passes_through, additions);
    ADD_TABLE_TEST(tests, test_a_doubtful_verdict_is_an_error, doubtful);
    tcase_add_test(tests, test_a_command_to_paste_is_neither_read_nor_written);
}
