#include "reports/page/heat_map.h"

#include "base/text.h"
#include "reports/html.h"
#include "reports/style.h"

#include <string.h>

enum { CASES, SIGNATURES, FIRST_AXIS };

enum {
    MOST_DIMENSIONS = 64,
    /* Lines on a side: with one dimension, and with two. */
    MOST_COLUMNS = 24,
    MOST_NESTED_COLUMNS = 12,
    MOST_ROWS = 100,
    MOST_NESTED_ROWS = 16,
    MOST_SQUARES_FOR_A_CELL = 2,
};

static void dimension_free(void *data)
{
    Dimension *dimension = data;
    g_array_unref(dimension->of_cell);
    g_hash_table_unref(dimension->numbers);
    g_ptr_array_unref(dimension->values);
    g_free(dimension->name);
    g_free(dimension);
}

static Dimension *dimension_named(Pivot *pivot, const char *name)
{
    for (guint i = 0; i < pivot->dimensions->len; i++)
        if (g_str_equal(((Dimension *)pivot->dimensions->pdata[i])->name, name))
            return pivot->dimensions->pdata[i];
    if (pivot->dimensions->len == MOST_DIMENSIONS)
        return NULL;
    Dimension *dimension = g_new(Dimension, 1);
    *dimension = (Dimension){ g_strdup(name), g_ptr_array_new_with_free_func(g_free),
                              g_hash_table_new(g_str_hash, g_str_equal),
                              g_array_new(FALSE, TRUE, sizeof(guint)) };
    g_ptr_array_add(dimension->values, g_strdup(""));
    g_ptr_array_add(pivot->dimensions, dimension);
    return dimension;
}

Pivot *pivot_new(void)
{
    Pivot *pivot = g_new(Pivot, 1);
    *pivot = (Pivot){ g_ptr_array_new_with_free_func(dimension_free),
                      g_array_new(FALSE, FALSE, sizeof(Verdict)) };
    dimension_named(pivot, "case");
    dimension_named(pivot, "cell.signature");
    return pivot;
}

void pivot_free(Pivot *pivot)
{
    g_ptr_array_unref(pivot->dimensions);
    g_array_unref(pivot->verdicts);
    g_free(pivot);
}

static void place(Pivot *pivot, const char *name, const char *value)
{
    Dimension *dimension = dimension_named(pivot, name);
    if (!dimension)
        return;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(dimension->numbers, value));
    if (number == 0) {
        number = dimension->values->len;
        g_ptr_array_add(dimension->values, g_strdup(value));
        g_hash_table_insert(dimension->numbers, dimension->values->pdata[number],
                            GUINT_TO_POINTER(number));
    }
    g_array_set_size(dimension->of_cell, pivot->verdicts->len + 1);
    g_array_index(dimension->of_cell, guint, pivot->verdicts->len) = number;
}

void pivot_add(Pivot *pivot, const CellResult *result)
{
    Json *axes = result->axes, *labels = result->labels;
    const char *key;
    Json *value;
    place(pivot, "case", result->case_name);
    if (verdict_needs_attention(result->verdict))
        place(pivot, "cell.signature", text_or_empty(result->signature));
    json_object_foreach (axes, key, value)
        place(pivot, key, json_get_text(axes, key));
    json_object_foreach (labels, key, value) {
        g_autofree char *name = g_strconcat("label.", key, NULL);
        place(pivot, name, json_get_text(labels, key));
    }
    g_array_append_val(pivot->verdicts, result->verdict);
}

static guint pivot_value(const Dimension *dimension, guint cell)
{
    return cell < dimension->of_cell->len ? g_array_index(dimension->of_cell, guint, cell) : 0;
}

static int compare_numerals(const void *first, const void *second)
{
    const char *a = *(char *const *)first, *b = *(char *const *)second;
    return strlen(a) == strlen(b) ? strcmp(a, b) : strlen(a) < strlen(b) ? -1 : 1;
}

static void sort_numerals(Dimension *dimension)
{
    GPtrArray *values = dimension->values;
    for (guint i = 0; i < values->len; i++)
        if (strspn(values->pdata[i], "0123456789") < strlen(values->pdata[i]))
            return;
    g_ptr_array_sort(values, compare_numerals);
    g_autofree guint *renumbered = g_new0(guint, values->len);
    for (guint i = 1; i < values->len; i++)
        renumbered[GPOINTER_TO_UINT(g_hash_table_lookup(dimension->numbers, values->pdata[i]))] = i;
    for (guint cell = 0; cell < dimension->of_cell->len; cell++)
        g_array_index(dimension->of_cell, guint, cell) = renumbered[pivot_value(dimension, cell)];
}

void pivot_finish(Pivot *pivot)
{
    for (guint i = FIRST_AXIS; i < pivot->dimensions->len; i++)
        sort_numerals(pivot->dimensions->pdata[i]);
}

/* Choosing the rows and the columns */

typedef struct {
    const Dimension *dimension;
    guint lines; /* that it needs */
    guint cells; /* that are over it */
    double purity;
} Candidate;

/* Purity is higher the more the red cells keep to values of their own. */
static Candidate score(const Pivot *pivot, const Dimension *dimension)
{
    guint count = dimension->values->len;
    g_autofree guint *all = g_new0(guint, count), *red = g_new0(guint, count);
    for (guint cell = 0; cell < pivot->verdicts->len; cell++) {
        all[pivot_value(dimension, cell)]++;
        red[pivot_value(dimension, cell)] +=
            verdict_is_red(g_array_index(pivot->verdicts, Verdict, cell));
    }
    Candidate candidate = { dimension, count - (all[0] == 0), pivot->verdicts->len - all[0] };
    for (guint i = 0; i < count; i++)
        candidate.purity += all[i] ? (double)red[i] * red[i] / all[i] : 0;
    return candidate;
}

static int compare_candidates(const void *first, const void *second)
{
    const double noise = 1e-6;
    const Candidate *a = first, *b = second;
    if (a->cells != b->cells)
        return a->cells > b->cells ? -1 : 1;
    return (a->purity + noise < b->purity) - (a->purity > b->purity + noise);
}

static bool side_take(MapSide *side, guint *lines, const Candidate *candidate, guint most,
                      guint most_nested)
{
    if (side->depth == SIDE_DEPTH || *lines * candidate->lines > (side->depth ? most_nested : most))
        return false;
    side->dimensions[side->depth++] = candidate->dimension;
    *lines *= candidate->lines;
    return true;
}

static const Dimension *find_configs(const Pivot *pivot)
{
    for (guint i = FIRST_AXIS; i < pivot->dimensions->len; i++)
        if (g_str_equal(((const Dimension *)pivot->dimensions->pdata[i])->name, "config"))
            return pivot->dimensions->pdata[i];
    return NULL;
}

/* Whether a cell's config tells its value of the dimension, which then need not be shown. */
static bool follows_config(const Pivot *pivot, const Dimension *dimension, const Dimension *configs)
{
    g_autofree guint *by_config = g_new0(guint, configs->values->len);
    for (guint cell = 0; cell < pivot->verdicts->len; cell++) {
        guint value = pivot_value(dimension, cell),
              *before = &by_config[pivot_value(configs, cell)];
        if (value && *before && *before != value)
            return false;
        *before = value ? value : *before;
    }
    return true;
}

void pivot_choose(const Pivot *pivot, MapSide *rows, MapSide *columns)
{
    const Dimension *configs = find_configs(pivot);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (guint i = FIRST_AXIS; i < pivot->dimensions->len; i++) {
        const Dimension *dimension = pivot->dimensions->pdata[i];
        Candidate candidate = score(pivot, dimension);
        if (dimension->values->len > 2 && !(configs && follows_config(pivot, dimension, configs)))
            g_array_append_val(candidates, candidate);
    }
    g_array_sort(candidates, compare_candidates);

    *rows = *columns = (MapSide){ 0 };
    guint row_count = 1, column_count = 1;
    Candidate cases = score(pivot, pivot->dimensions->pdata[CASES]);
    if (configs) {
        /* Their names are long, so they are the rows unless the cases need those more. */
        Candidate named = score(pivot, configs);
        bool across = cases.lines > MOST_NESTED_COLUMNS && named.lines <= MOST_COLUMNS;
        side_take(rows, &row_count, across ? &cases : &named, MOST_ROWS, 0);
        side_take(columns, &column_count, across ? &named : &cases, MOST_COLUMNS, 0);
    } else if (cases.lines > 1 || candidates->len < 2) {
        side_take(rows, &row_count, &cases, MOST_ROWS, MOST_NESTED_ROWS);
    }
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *next = &g_array_index(candidates, Candidate, i);
        /* One that most cells lack would leave the map nearly empty. */
        if (i > 0 && next->cells < pivot->verdicts->len / 2)
            break;
        /* So would nesting in a sparse run, such as a cover. */
        bool may_nest = (guint64)row_count * column_count * next->lines <=
                        (guint64)MOST_SQUARES_FOR_A_CELL * pivot->verdicts->len;
        guint nested_rows = may_nest ? MOST_NESTED_ROWS : 0;
        guint nested_columns = may_nest ? MOST_NESTED_COLUMNS : 0;
        bool rows_first = rows->depth < columns->depth;
        if (!(rows_first && side_take(rows, &row_count, next, MOST_ROWS, nested_rows)) &&
            !side_take(columns, &column_count, next, MOST_COLUMNS, nested_columns))
            side_take(rows, &row_count, next, MOST_ROWS, nested_rows);
    }
}

/* A side's lines are numbered through all combinations of its values. */
static guint side_size(const MapSide *side)
{
    guint size = 1;
    for (guint i = 0; i < side->depth; i++)
        size *= side->dimensions[i]->values->len;
    return size;
}

static guint side_line(const MapSide *side, guint cell)
{
    guint line = 0;
    for (guint i = 0; i < side->depth; i++)
        line = line * side->dimensions[i]->values->len + pivot_value(side->dimensions[i], cell);
    return line;
}

const char *side_value(const MapSide *side, guint line, guint level)
{
    for (guint i = side->depth - 1; i > level; i--)
        line /= side->dimensions[i]->values->len;
    const GPtrArray *values = side->dimensions[level]->values;
    return values->pdata[line % values->len];
}

/* The cells in each square */

static GArray *lines_in_use(const Pivot *pivot, const MapSide *side)
{
    g_autofree bool *used = g_new0(bool, side_size(side));
    for (guint cell = 0; cell < pivot->verdicts->len; cell++)
        used[side_line(side, cell)] = true;
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint line = 0; line < side_size(side); line++)
        if (used[line])
            g_array_append_val(lines, line);
    return lines;
}

static Square *square_on(const Squares *squares, guint row_line, guint column_line)
{
    return &squares->squares[row_line * side_size(&squares->columns) + column_line];
}

Squares squares_fold(const Pivot *pivot)
{
    Squares squares;
    pivot_choose(pivot, &squares.rows, &squares.columns);
    squares.row_lines = lines_in_use(pivot, &squares.rows);
    squares.column_lines = lines_in_use(pivot, &squares.columns);
    squares.squares = g_new0(Square, (gsize)side_size(&squares.rows) * side_size(&squares.columns));
    for (guint cell = 0; cell < pivot->verdicts->len; cell++) {
        Square *square =
            square_on(&squares, side_line(&squares.rows, cell), side_line(&squares.columns, cell));
        if (!square->cells)
            square->cells = g_array_new(FALSE, FALSE, sizeof(guint));
        g_array_append_val(square->cells, cell);
        square->counts[g_array_index(pivot->verdicts, Verdict, cell)]++;
    }
    return squares;
}

void squares_clear(Squares *squares)
{
    for (guint i = 0; i < side_size(&squares->rows) * side_size(&squares->columns); i++)
        g_clear_pointer(&squares->squares[i].cells, g_array_unref);
    g_free(squares->squares);
    g_array_unref(squares->row_lines);
    g_array_unref(squares->column_lines);
}

const Square *squares_at(const Squares *squares, guint row, guint column)
{
    return square_on(squares, g_array_index(squares->row_lines, guint, row),
                     g_array_index(squares->column_lines, guint, column));
}

/* As HTML */

/* A square has a sign for each cell while the map stays small, and otherwise counts. */
enum { SIGNS_IN_A_MAP = 400 };

static void add_sign(GString *html, const Results *results, guint cell, guint count)
{
    const Entry *entry = results->entries->pdata[cell];
    VerdictStyle style = verdict_style(entry->verdict);
    html_add(html, "<a class=\"sign %s\" href=\"#", verdict_name(entry->verdict));
    html_add_cell_anchor(html, results, entry);
    html_add(html, "\" title=\"%s: %s%s\"><font color=\"%s\"><b>%s", verdict_name(entry->verdict),
             count > 1 ? "from " : "", entry->id, style.colour, style.sign);
    if (count > 1)
        html_add(html, "&nbsp;%u", count);
    html_add(html, "</b></font></a> ");
}

static guint first_with(const Results *results, const Square *square, Verdict verdict)
{
    const guint *cell = &g_array_index(square->cells, guint, 0);
    while (((const Entry *)results->entries->pdata[*cell])->verdict != verdict)
        cell++;
    return *cell;
}

static void add_square(GString *html, const Results *results, const Square *square)
{
    if (!square->cells) {
        html_add(html, "<td></td>");
        return;
    }
    const Verdict *worst = verdicts_worst_first;
    while (square->counts[*worst] == 0)
        worst++;
    html_add(html, "<td class=\"%s\" bgcolor=\"%s\" align=\"center\">", verdict_name(*worst),
             verdict_style(*worst).background);
    if (results->entries->len <= SIGNS_IN_A_MAP) {
        for (guint i = 0; i < square->cells->len; i++)
            add_sign(html, results, g_array_index(square->cells, guint, i), 1);
    } else {
        for (const Verdict *verdict = worst; verdict < verdicts_worst_first + VERDICT_COUNT;
             verdict++)
            if (square->counts[*verdict])
                add_sign(html, results, first_with(results, square, *verdict),
                         square->counts[*verdict]);
    }
    html_add(html, "</td>");
}

static void add_heading(GString *html, const char *scope, const MapSide *side, guint line)
{
    html_add(html, "<th scope=\"%s\" align=\"%s\">", scope, scope[0] == 'r' ? "left" : "center");
    for (guint level = 0; level < side->depth; level++) {
        const char *value = side_value(side, line, level);
        const char *name = side->dimensions[level]->name;
        if (!*value)
            continue;
        if (!g_str_equal(name, "case"))
            html_add(html, "<small>%s=</small>", name);
        html_add(html, "%s ", value);
        g_string_append(html, scope[0] == 'r' ? "" : "<br>");
    }
    html_add(html, "%s</th>", side->depth ? "" : "all");
}

void heat_map_add(GString *html, const Results *results, const Pivot *pivot)
{
    g_auto(Squares) map = squares_fold(pivot);
    html_add(html, "<table cellpadding=\"6\" cellspacing=\"3\"><thead><tr><td></td>");
    for (guint column = 0; column < map.column_lines->len; column++)
        add_heading(html, "col", &map.columns, g_array_index(map.column_lines, guint, column));
    html_add(html, "</tr></thead><tbody>\n");
    for (guint row = 0; row < map.row_lines->len; row++) {
        html_add(html, "<tr>");
        add_heading(html, "row", &map.rows, g_array_index(map.row_lines, guint, row));
        for (guint column = 0; column < map.column_lines->len; column++)
            add_square(html, results, squares_at(&map, row, column));
        html_add(html, "</tr>\n");
    }
    html_add(html, "</tbody></table>");
}

static void add_dimension(GString *html, const Dimension *dimension, guint cells)
{
    g_autoptr(Json) texts = json_pack("[o]", json_new_text(dimension->name));
    for (guint i = 1; i < dimension->values->len; i++)
        json_array_append_new(texts, json_new_text(dimension->values->pdata[i]));
    html_add(html, "{\"texts\":");
    html_add_json(html, texts);
    html_add(html, ",\"of\":[");
    for (guint cell = 0; cell < cells; cell++)
        g_string_append_printf(html, "%s%u", cell ? "," : "", pivot_value(dimension, cell));
    html_add(html, "]}");
}

static Json *side_names(const MapSide *side)
{
    Json *names = json_array();
    for (guint i = 0; i < side->depth; i++)
        json_array_append_new(names, json_new_text(side->dimensions[i]->name));
    return names;
}

static Json *describe_map(const Pivot *pivot)
{
    MapSide rows, columns;
    pivot_choose(pivot, &rows, &columns);
    Json *map = json_pack("{so so si}", "rows", side_names(&rows), "columns", side_names(&columns),
                          "mostSigns", SIGNS_IN_A_MAP);
    for (size_t i = 0; i < VERDICT_COUNT; i++)
        json_append_to(map, "verdicts",
                       json_pack("{ss ss sb}", "name", verdict_name(verdicts_worst_first[i]),
                                 "sign", verdict_style(verdicts_worst_first[i]).sign, "red",
                                 verdict_is_red(verdicts_worst_first[i])));
    return map;
}

/* A dimension's `texts` are its name and then its values, so that `of` is an index into them. */
void heat_map_add_data(GString *html, const Results *results, const Pivot *pivot)
{
    g_autoptr(Json) map = describe_map(pivot);
    html_add(html, "{\"map\":");
    html_add_json(html, map);
    html_add(html, ",\"dimensions\":[");
    for (guint i = 0; i < pivot->dimensions->len; i++) {
        g_string_append(html, i ? ",\n" : "");
        add_dimension(html, pivot->dimensions->pdata[i], results->entries->len);
    }
    html_add(html, "]}");
}
