#include "reports/console/grid.h"

#include "base/text.h"

enum { MOST_CELLS = 1000, MOST_ROWS = 40, MOST_ACROSS = 2, GAP = 2, WORD_WIDTH = 5 };

/* Texts in the order in which they first appear. */
typedef struct {
    GPtrArray *texts;
    GHashTable *places;
} Ordering;

typedef struct {
    const GPtrArray *cells;
    GPtrArray *axes, *labels; /* the names of those that are shown; `case` counts as an axis */
    guint across;             /* how many of the last axes are columns */
    Ordering rows;
    Ordering columns; /* their values joined by line ends */
    int label_width;
    int column_width;
} Table;

static guint place_in(Ordering *ordering, char *text)
{
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(ordering->places, text));
    if (place) {
        g_free(text);
        return place - 1;
    }
    g_ptr_array_add(ordering->texts, text);
    g_hash_table_insert(ordering->places, text, GUINT_TO_POINTER(ordering->texts->len));
    return ordering->texts->len - 1;
}

static Ordering ordering_new(void)
{
    return (Ordering){ g_ptr_array_new_with_free_func(g_free),
                       g_hash_table_new(g_str_hash, g_str_equal) };
}

static void table_clear(Table *table)
{
    const Ordering *orderings[] = { &table->rows, &table->columns };
    for (size_t i = 0; i < G_N_ELEMENTS(orderings); i++) {
        g_hash_table_unref(orderings[i]->places);
        g_ptr_array_unref(orderings[i]->texts);
    }
}

static Json *axes_of(const CellResult *result)
{
    return result->axes;
}

static Json *labels_of(const CellResult *result)
{
    return result->labels;
}

/* Whether the cells have configs, and those of one config all have the same value of `name`. */
static bool follows_config(const GPtrArray *cells, Json *(*part)(const CellResult *),
                           const char *name)
{
    g_autoptr(GHashTable) by_config = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < cells->len; i++) {
        const char *config = json_get_text(axes_of(cells->pdata[i]), "config");
        const char *value = json_get_text(part(cells->pdata[i]), name);
        const char *before = g_hash_table_lookup(by_config, config);
        if (!*config || (before && !g_str_equal(before, value)))
            return false;
        g_hash_table_insert(by_config, (char *)config, (char *)value);
    }
    return true;
}

/* A config's name stands for all that it settles. */
static GPtrArray *names_to_show(const GPtrArray *cells, Json *(*part)(const CellResult *))
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < cells->len; i++) {
        Json *values = part(cells->pdata[i]), *value;
        const char *name;
        json_object_foreach (values, name, value)
            if (g_hash_table_add(seen, (char *)name) &&
                (g_str_equal(name, "config") || !follows_config(cells, part, name)))
                g_ptr_array_add(names, (char *)name);
    }
    return names;
}

static bool have_same_axes(const CellResult *a, const CellResult *b)
{
    Json *first = a->axes, *second = b->axes, *value;
    const char *name;
    json_object_foreach (first, name, value)
        if (!json_object_get(second, name))
            return false;
    return json_object_size(first) == json_object_size(second);
}

static char *value_of(const Table *table, const CellResult *result, guint axis)
{
    const char *name = table->axes->pdata[axis];
    return text_one_line(g_str_equal(name, "case") ? result->case_name
                                                   : json_get_text(result->axes, name));
}

static char *row_of(const Table *table, const CellResult *result)
{
    GString *label = g_string_new(NULL);
    for (guint i = 0; i < table->axes->len - table->across; i++) {
        g_autofree char *value = value_of(table, result, i);
        const char *name = table->axes->pdata[i];
        g_string_append(label, i > 0 ? " " : "");
        if (!g_str_equal(name, "case"))
            g_string_append_printf(label, "%s=", name);
        g_string_append(label, value);
    }
    for (guint i = 0; i < table->labels->len; i++) {
        const char *key = table->labels->pdata[i];
        if (json_object_get(result->labels, key))
            g_string_append_printf(label, " %s=%s", key, json_get_text(result->labels, key));
    }
    g_autofree char *text = g_string_free(label, FALSE);
    return text_one_line(text);
}

static char *column_of(const Table *table, const CellResult *result)
{
    GString *heading = g_string_new(NULL);
    for (guint i = table->axes->len - table->across; i < table->axes->len; i++) {
        g_autofree char *value = value_of(table, result, i);
        g_string_append_printf(heading, "%s\n", value);
    }
    return g_string_free(heading, FALSE);
}

static int widest_line(const GPtrArray *texts, guint from, int least)
{
    for (guint i = from; i < texts->len; i++) {
        g_auto(GStrv) lines = g_strsplit(texts->pdata[i], "\n", -1);
        for (char **line = lines; *line; line++)
            least = MAX(least, (int)g_utf8_strlen(*line, -1));
    }
    return least;
}

/* Returns the width that the table needs. */
static int lay_out(Table *table)
{
    table->rows = ordering_new();
    table->columns = ordering_new();
    for (guint i = 0; i < table->cells->len; i++) {
        place_in(&table->rows, row_of(table, table->cells->pdata[i]));
        place_in(&table->columns, column_of(table, table->cells->pdata[i]));
    }
    int names_width = widest_line(table->axes, table->axes->len - table->across, 0);
    table->label_width = widest_line(table->rows.texts, 0, names_width) + GAP;
    table->column_width = widest_line(table->columns.texts, 0, WORD_WIDTH) + 1;
    return table->label_width + table->column_width * (int)table->columns.texts->len;
}

static void append_padded(GString *text, const char *content, int width)
{
    g_string_append_printf(text, "%s%*s", content, width - (int)g_utf8_strlen(content, -1), "");
}

static void end_line(GString *text)
{
    while (text->len > 0 && text->str[text->len - 1] == ' ')
        g_string_truncate(text, text->len - 1);
    g_string_append_c(text, '\n');
}

static void append_headings(const Table *table, GString *text)
{
    for (guint level = 0; level < table->across; level++) {
        g_autofree char *name =
            text_one_line(table->axes->pdata[table->axes->len - table->across + level]);
        g_string_append_printf(text, "%*s%*s", table->label_width - GAP, name, GAP, "");
        g_auto(GStrv) before = NULL;
        for (guint i = 0; i < table->columns.texts->len; i++) {
            char **values = g_strsplit(table->columns.texts->pdata[i], "\n", -1);
            bool repeated =
                before && level + 1 < table->across && g_str_equal(before[level], values[level]);
            append_padded(text, repeated ? "" : values[level], table->column_width);
            g_strfreev(before);
            before = values;
        }
        end_line(text);
    }
}

static bool is_red_row(const CellResult *const *row, guint columns)
{
    for (guint i = 0; i < columns; i++)
        if (row[i] && verdict_is_red(row[i]->verdict))
            return true;
    return false;
}

static void append_rows(Table *table, const Style *style, GString *text)
{
    guint rows = table->rows.texts->len, columns = table->columns.texts->len, shown = 0;
    g_autofree const CellResult **squares = g_new0(const CellResult *, (gsize)rows *columns);
    for (guint i = 0; i < table->cells->len; i++) {
        const CellResult *result = table->cells->pdata[i];
        squares[place_in(&table->rows, row_of(table, result)) * columns +
                place_in(&table->columns, column_of(table, result))] = result;
    }
    for (guint i = 0; i < rows && shown < MOST_ROWS; i++) {
        const CellResult *const *row = squares + (size_t)i * columns;
        if (rows > MOST_ROWS && !is_red_row(row, columns))
            continue;
        append_padded(text, table->rows.texts->pdata[i], table->label_width);
        for (guint j = 0; j < columns; j++) {
            Verdict verdict = row[j] ? row[j]->verdict : VERDICT_NOT_RUN;
            style_append(style, text, verdict, row[j] ? verdict_style(verdict).word : ".",
                         table->column_width);
        }
        end_line(text);
        shown++;
    }
    if (shown < rows)
        g_string_append_printf(text, "(%u rows are not shown)\n", rows - shown);
}

/* Lays the table out with as many axes across as fit, and returns whether any does. */
static bool fit(Table *table, guint most_across, const Style *style)
{
    table->across = MIN(table->axes->len - 1, most_across);
    while (lay_out(table) > style->columns && table->across > 0) {
        table_clear(table);
        table->across--;
    }
    return table->across > 0;
}

static void append_table(const GPtrArray *cells, const Style *style, GString *text)
{
    g_autoptr(GPtrArray) axes = names_to_show(cells, axes_of);
    g_autoptr(GPtrArray) labels = names_to_show(cells, labels_of);
    g_ptr_array_insert(axes, 0, "case");
    Table table = { cells, axes, labels };
    /* The names of configs are long, and those of the cases may fit where they do not. */
    if (!fit(&table, MOST_ACROSS, style) && json_object_get(axes_of(cells->pdata[0]), "config")) {
        table_clear(&table);
        g_ptr_array_add(axes, g_ptr_array_remove_index(axes, 0));
        fit(&table, 1, style);
    }
    append_headings(&table, text);
    append_rows(&table, style, text);
    g_string_append_c(text, '\n');
    table_clear(&table);
}

static void append_case_tallies(const Results *results, const Style *style, GString *text)
{
    Tally tally = { 0 };
    for (guint i = 0; i < results->entries->len; i++) {
        const Entry *entry = results->entries->pdata[i];
        tally.cells[entry->verdict]++;
        bool last = i + 1 == results->entries->len;
        if (!last && ((const Entry *)results->entries->pdata[i + 1])->case_name == entry->case_name)
            continue;
        g_autofree char *name = text_one_line(entry->case_name);
        g_string_append_printf(text, "%s: ", name);
        style_append_tally(style, text, &tally);
        g_string_append(text, last ? "\n\n" : "\n");
        tally = (Tally){ 0 };
    }
}

void grid_append(const Results *results, const Style *style, GString *text)
{
    if (results->entries->len > MOST_CELLS) {
        append_case_tallies(results, style, text);
        return;
    }
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func((GDestroyNotify)cell_result_free);
    for (guint i = 0; i < results->entries->len; i++) {
        CellResult *result = results_cell(results, results->entries->pdata[i]);
        if (cells->len > 0 && !have_same_axes(cells->pdata[0], result)) {
            append_table(cells, style, text);
            g_ptr_array_set_size(cells, 0);
        }
        g_ptr_array_add(cells, result);
    }
    if (cells->len > 0)
        append_table(cells, style, text);
}
