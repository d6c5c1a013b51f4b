#include "runner/cell/curve.h"

#include "matrix/yaml/scalar.h"
#include "runner/cell/sub_results/escapes.h"

#include <math.h>
#include <string.h>

enum { LONGEST_LINE = 8 << 10, MOST_POINTS = 2000 };

typedef enum { OUTSIDE_TABLE, BELOW_HEADING, IN_TABLE } Place;

/* What one stream has shown. */
typedef struct {
    GString *line;
    Place place;
    CurvePoints points;
    bool spoilt; /* a value is not finite; no later one replaces it */
} Table;

struct Curve {
    GRegex *rows, *after;
    GPtrArray *tables; /* by the stream's order; NULL for a silent one */
    OutputPattern listener;
};

static void clear_points(CurvePoints *points)
{
    FOR_EACH (point, *points) {
        g_free(point->size);
        g_free(point->value);
    }
    points->len = 0;
}

static void table_free(void *data)
{
    Table *table = data;
    if (!table)
        return;
    clear_points(&table->points);
    g_free(table->points.items);
    g_string_free(table->line, TRUE);
    g_free(table);
}

static CurvePoint *point_at(CurvePoints *points, const char *size)
{
    FOR_EACH (point, *points)
        if (g_str_equal(point->size, size))
            return point;
    if (points->len == MOST_POINTS)
        return NULL;
    CurvePoint *point = LIST_ADD(*points);
    *point = (CurvePoint){ g_strdup(size) };
    return point;
}

static void read_row(Curve *curve, Table *table, const GMatchInfo *row)
{
    g_autofree char *size = g_match_info_fetch(row, 1), *value = g_match_info_fetch(row, 2);
    if (!size || !*size || size[strspn(size, "0123456789")]) {
        curve->listener.failure =
            g_strdup_printf("the size in '%s' is not a whole number", g_match_info_get_string(row));
        return;
    }
    CurvePoint *point = point_at(&table->points, size);
    if (!point) {
        curve->listener.failure = g_strdup_printf("the table has more than %d sizes", MOST_POINTS);
        return;
    }
    double number = 0;
    table->spoilt = value && scalar_parse_number(value, &number) && !isfinite(number);
    g_free(point->value);
    point->value = g_strdup(value ? value : "");
}

static void read_line(Curve *curve, Table *table)
{
    escapes_remove(table->line);
    g_autofree char *line = g_utf8_make_valid(table->line->str, (gssize)table->line->len);
    g_string_truncate(table->line, 0);
    g_autoptr(GMatchInfo) row = NULL;
    if (table->spoilt || curve->listener.failure)
        return;
    if (curve->after && g_regex_match(curve->after, line, 0, NULL)) {
        clear_points(&table->points);
        table->place = BELOW_HEADING;
    } else if (curve->after && table->place == OUTSIDE_TABLE) {
        return;
    } else if (g_regex_match(curve->rows, line, 0, &row)) {
        table->place = IN_TABLE;
        read_row(curve, table, row);
    } else if (table->place == IN_TABLE && !line[strspn(line, " \t\r")]) {
        table->place = OUTSIDE_TABLE;
    }
}

static void listen(void *data, int order, const char *bytes, size_t length)
{
    Curve *curve = data;
    if ((guint)order >= curve->tables->len)
        g_ptr_array_set_size(curve->tables, order + 1);
    Table *table = curve->tables->pdata[order];
    if (!table) {
        table = curve->tables->pdata[order] = g_new0(Table, 1);
        table->line = g_string_new(NULL);
    }
    for (const char *end = bytes + length; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        gssize room = LONGEST_LINE - (gssize)table->line->len;
        g_string_append_len(table->line, bytes, MIN((newline ? newline : end) - bytes, room));
        if (!newline)
            return;
        read_line(curve, table);
        bytes = newline + 1;
    }
}

Curve *curve_new(GRegex *rows, GRegex *after)
{
    Curve *curve = g_new0(Curve, 1);
    *curve = (Curve){
        rows, after, g_ptr_array_new_with_free_func(table_free), { .listen = listen, .data = curve }
    };
    return curve;
}

void curve_free(Curve *curve)
{
    if (!curve)
        return;
    g_regex_unref(curve->rows);
    g_clear_pointer(&curve->after, g_regex_unref);
    g_ptr_array_unref(curve->tables);
    g_free(curve->listener.failure);
    g_free(curve);
}

OutputPattern *curve_listener(Curve *curve)
{
    return &curve->listener;
}

CurvePoints curve_finish(Curve *curve, int *order)
{
    const Table *chosen = NULL;
    for (guint i = 0; i < curve->tables->len; i++) {
        Table *table = curve->tables->pdata[i];
        if (table && table->line->len > 0)
            read_line(curve, table);
        if (table && table->points.len > 0 && (!chosen || table->spoilt > chosen->spoilt)) {
            chosen = table;
            *order = (int)i;
        }
    }
    return chosen ? chosen->points : (CurvePoints){ 0 };
}
