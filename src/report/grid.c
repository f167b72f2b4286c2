#include "sentences.h"
#include "text.h"

/* Up to MAX_WORD_ROWS, a grid has one axis across and shows verdicts as words. A larger one has
 * several axes across and a letter for each cell. */
enum { MAX_WORD_ROWS = 24, MAX_ROWS = 100, GAP = 2, INDENT = 2 };

/* Signatures take these letters in turn, in lower case where they are flaky. */
static const char letters[] = "FGHJKLMNPQRSTUVWX";
static const char digits[] = "123456789abcdefghijklmnopqrstuvwxyz";

typedef struct {
    const CbRunCase *c;
    gboolean colour, words;
    guint width;               /* of the screen */
    guint pitch;               /* the screen columns that a letter takes */
    GPtrArray *failures;       /* CbCellGroup */
    GArray *down, *across;     /* guint: the axes of the rows and of the columns */
    GPtrArray *rows, *columns; /* CbCell: one of each row and each column */
    GString *text;
} Grid;

const char *cb_grid_colour(CbVerdict verdict)
{
    switch (verdict) {
    case CB_VERDICT_PASS:
        return "\033[32m";
    case CB_VERDICT_FAIL:
        return "\033[1;31m";
    case CB_VERDICT_FLAKY:
        return "\033[1;33m";
    default:
        return "\033[2m";
    }
}

static const CbRunAxis *axis_at(const Grid *grid, const GArray *axes, guint i)
{
    return &g_array_index(grid->c->axes, CbRunAxis, g_array_index(axes, guint, i));
}

static char *label_at(const Grid *grid, const CbCell *cell, const GArray *axes, guint i)
{
    return cb_text_line(
        cb_say_label(cb_run_case_label(grid->c, cell, g_array_index(axes, guint, i))));
}

/* Whether the cells that agree on `axes` agree in their verdicts too. Those that were not judged
 * say nothing against it. Sets `n_groups` to the number of such groups. */
static gboolean axes_suffice(const CbRunCase *c, const GArray *axes, guint *n_groups)
{
    g_autoptr(GPtrArray) cells = cb_aggregate_sort(c, axes);
    const CbOutcome *seen = NULL;
    *n_groups = 0;
    for (guint i = 0; i < cells->len; i++) {
        const CbCell *cell = cells->pdata[i];
        if (i == 0 || cb_aggregate_compare(cells->pdata[i - 1], cell, axes) != 0) {
            ++*n_groups;
            seen = NULL;
        }
        if (!cb_outcome_judged(cell->outcome))
            continue;
        if (seen &&
            (seen->verdict != cell->outcome->verdict || seen->failure != cell->outcome->failure))
            return FALSE;
        seen = cell->outcome;
    }
    return TRUE;
}

/* Leaves in `down` the axes that make a difference, and names the others in `dropped`. An axis is
 * dropped only if some cells differ on that axis alone. */
static void choose_axes(Grid *grid, GPtrArray *dropped)
{
    guint n_groups = grid->c->cells->len, fewer;
    for (guint axis = 0; axis < grid->c->axes->len; axis++)
        g_array_append_val(grid->down, axis);
    for (guint i = 0; i < grid->down->len;) {
        const CbRunAxis *info = axis_at(grid, grid->down, i);
        guint axis = g_array_index(grid->down, guint, i);
        g_array_remove_index(grid->down, i);
        if (!info->values[1])
            continue;
        if (axes_suffice(grid->c, grid->down, &fewer) && fewer < n_groups) {
            g_ptr_array_add(dropped, (char *)info->name);
            n_groups = fewer;
        } else {
            g_array_insert_val(grid->down, i++, axis);
        }
    }
}

/* One cell for each combination of values on `axes` that was swept. */
static GPtrArray *list_lines(const CbRunCase *c, const GArray *axes)
{
    g_autoptr(GPtrArray) cells = cb_aggregate_sort(c, axes);
    GPtrArray *lines = g_ptr_array_new();
    for (guint i = 0; i < cells->len; i++)
        if (i == 0 || cb_aggregate_compare(cells->pdata[i - 1], cells->pdata[i], axes) != 0)
            g_ptr_array_add(lines, cells->pdata[i]);
    return lines;
}

static void find_lines(Grid *grid)
{
    g_clear_pointer(&grid->rows, g_ptr_array_unref);
    g_clear_pointer(&grid->columns, g_ptr_array_unref);
    grid->rows = list_lines(grid->c, grid->down);
    grid->columns = list_lines(grid->c, grid->across);
}

static guint widest_label(const CbRunAxis *axis)
{
    g_autofree char *name = cb_text_line(axis->name);
    guint width = cb_text_width(name);
    for (const char **value = axis->values; *value; value++) {
        g_autofree char *label = cb_text_line(cb_say_label(*value));
        width = MAX(width, cb_text_width(label));
    }
    return width;
}

/* The width of all that is left of the first column of verdicts. */
static guint margin(const Grid *grid)
{
    guint labels = 0, names = 0;
    for (guint i = 0; i < grid->down->len; i++)
        labels += widest_label(axis_at(grid, grid->down, i)) + GAP;
    for (guint i = 0; i < grid->across->len; i++) {
        g_autofree char *name = cb_text_line(axis_at(grid, grid->across, i)->name);
        names = MAX(names, cb_text_width(name) + GAP);
    }
    return INDENT + MAX(labels, names);
}

/* In a grid of letters, a gap follows each cycle through the last axis. */
static guint column_width(const Grid *grid, guint column)
{
    const CbCell *cell = grid->columns->pdata[column];
    if (grid->words) {
        g_autofree char *label = grid->across->len ? label_at(grid, cell, grid->across, 0) : NULL;
        return MAX(label ? cb_text_width(label) : 0, sizeof "skipped" - 1) + GAP;
    }
    const CbCell *next = column + 1 < grid->columns->len ? grid->columns->pdata[column + 1] : cell;
    guint last = g_array_index(grid->across, guint, grid->across->len - 1);
    return next->values[last] <= cell->values[last] ? grid->pitch + 1 : grid->pitch;
}

static gboolean fits(Grid *grid)
{
    find_lines(grid);
    guint used = margin(grid);
    for (guint i = 0; i < grid->columns->len; i++)
        used += column_width(grid, i);
    return used <= grid->width + GAP;
}

/* Moves axis `i` of `down` across, if it fits there. */
static gboolean move_across(Grid *grid, guint i)
{
    guint axis = g_array_index(grid->down, guint, i);
    if (cb_run_axis_length(axis_at(grid, grid->down, i)) >= sizeof digits)
        return FALSE;
    g_array_remove_index(grid->down, i);
    g_array_prepend_val(grid->across, axis);
    if (fits(grid))
        return TRUE;
    g_array_remove_index(grid->across, 0);
    g_array_insert_val(grid->down, i, axis);
    find_lines(grid);
    return FALSE;
}

static void move_all_that_fit(Grid *grid, guint pitch)
{
    grid->pitch = pitch;
    for (guint i = grid->down->len; i-- > 0 && grid->rows->len > MAX_WORD_ROWS / 2;)
        if (grid->down->len > 1)
            move_across(grid, i);
}

static void lay_out(Grid *grid)
{
    grid->words = TRUE;
    find_lines(grid);
    for (guint i = grid->down->len; grid->down->len > 1 && i-- > 0;)
        if (move_across(grid, i))
            break;
    if (grid->rows->len <= MAX_WORD_ROWS)
        return;

    grid->words = FALSE;
    move_all_that_fit(grid, 2);
    guint n_spaced = grid->across->len;
    if (grid->rows->len > MAX_WORD_ROWS)
        move_all_that_fit(grid, 1);
    grid->pitch = grid->across->len > n_spaced ? 1 : 2;
    grid->words = grid->across->len == 0;
}

static void append_padded(Grid *grid, const char *line, guint width)
{
    guint used = cb_text_width(line);
    g_string_append_printf(grid->text, "%s%*s", line, (int)(width - MIN(used, width)), "");
}

static void end_line(Grid *grid)
{
    GString *text = grid->text;
    while (text->len > 0 && text->str[text->len - 1] == ' ')
        g_string_truncate(text, text->len - 1);
    g_string_append_c(text, '\n');
}

/* The names of the axes that go down if `row` is NULL, else its labels on them. A label that the
 * row above has too is left out. */
static void append_margin(Grid *grid, const CbCell *row, const CbCell *above)
{
    guint used = INDENT;
    append_padded(grid, "", INDENT);
    for (guint i = 0; i < grid->down->len; i++) {
        const CbRunAxis *info = axis_at(grid, grid->down, i);
        guint axis = g_array_index(grid->down, guint, i), width = widest_label(info) + GAP;
        if (above && above->values[axis] != row->values[axis])
            above = NULL;
        g_autofree char *label =
            row ? label_at(grid, row, grid->down, i) : cb_text_line(info->name);
        append_padded(grid, above ? "" : label, width);
        used += width;
    }
    append_padded(grid, "", margin(grid) - used);
}

static void append_headings(Grid *grid)
{
    for (guint i = 0; i < grid->across->len; i++) {
        g_autofree char *name = cb_text_line(axis_at(grid, grid->across, i)->name);
        if (grid->words) {
            append_padded(grid, "", margin(grid));
            g_string_append_printf(grid->text, "%s\n", name);
            append_margin(grid, NULL, NULL);
        } else {
            append_padded(grid, "", margin(grid) - cb_text_width(name) - GAP);
            append_padded(grid, name, cb_text_width(name) + GAP);
        }
        for (guint column = 0; column < grid->columns->len; column++) {
            const CbCell *cell = grid->columns->pdata[column];
            guint value = cell->values[g_array_index(grid->across, guint, i)];
            g_autofree char *label =
                grid->words ? label_at(grid, cell, grid->across, i) : g_strndup(digits + value, 1);
            append_padded(grid, label, column_width(grid, column));
        }
        end_line(grid);
    }
    if (!grid->words || grid->across->len == 0) {
        append_margin(grid, NULL, NULL);
        end_line(grid);
    }
}

static char letter_of(const Grid *grid, const CbFailure *failure)
{
    guint i = 0;
    while (i + 2 < sizeof letters &&
           ((CbCellGroup *)grid->failures->pdata[i])->example->failure != failure)
        i++;
    return letters[i];
}

static char *mark_of(const Grid *grid, const CbOutcome *outcome)
{
    CbVerdict verdict = outcome->verdict;
    if (!cb_outcome_failed(outcome)) {
        const char *sign = verdict == CB_VERDICT_INVALID ? "-" : "?";
        if (grid->words)
            return g_strdup(cb_verdict_name(verdict));
        return g_strdup(verdict == CB_VERDICT_PASS ? "." : sign);
    }
    char letter = letter_of(grid, outcome->failure);
    const char *word = verdict == CB_VERDICT_FAIL ? "FAIL" : "FLAKY";
    if (!grid->words)
        return g_strdup_printf("%c", verdict == CB_VERDICT_FAIL ? letter : g_ascii_tolower(letter));
    return grid->failures->len > 1 ? g_strdup_printf("%s %c", word, letter) : g_strdup(word);
}

static void append_mark(Grid *grid, const CbOutcome *outcome, guint width)
{
    g_autofree char *mark = outcome ? mark_of(grid, outcome) : g_strdup("");
    if (outcome && grid->colour)
        g_string_append_printf(grid->text, "%s%s" CB_COLOUR_END, cb_grid_colour(outcome->verdict),
                               mark);
    else
        g_string_append(grid->text, mark);
    append_padded(grid, "", width - cb_text_width(mark));
}

static void append_rows(Grid *grid)
{
    g_autoptr(GArray) axes = g_array_new(FALSE, FALSE, sizeof(guint));
    g_array_append_vals(axes, grid->down->data, grid->down->len);
    g_array_append_vals(axes, grid->across->data, grid->across->len);
    g_autoptr(GPtrArray) cells = cb_aggregate_sort(grid->c, axes);

    guint next = 0;
    for (guint i = 0; i < grid->rows->len; i++) {
        const CbCell *row = grid->rows->pdata[i];
        append_margin(grid, row, i > 0 ? grid->rows->pdata[i - 1] : NULL);
        for (guint column = 0; column < grid->columns->len; column++) {
            const CbOutcome *shown = NULL;
            for (; next < cells->len; next++) {
                const CbCell *cell = cells->pdata[next];
                if (cb_aggregate_compare(cell, row, grid->down) != 0 ||
                    cb_aggregate_compare(cell, grid->columns->pdata[column], grid->across) != 0)
                    break;
                if (!shown || cb_outcome_judged(cell->outcome))
                    shown = cell->outcome;
            }
            append_mark(grid, shown, column_width(grid, column));
        }
        end_line(grid);
    }
}

/* Writes `items` with commas between them, and starts a new line before one that does not fit. */
static void append_items(Grid *grid, const GPtrArray *items)
{
    guint used = INDENT;
    append_padded(grid, "", INDENT);
    for (guint i = 0; i < items->len; i++) {
        g_autofree char *item = cb_text_line(items->pdata[i]);
        guint needed = cb_text_width(item) + 1;
        if (i > 0 && used + 1 + needed > grid->width) {
            used = 2 * INDENT;
            g_string_append_printf(grid->text, ",\n%*s", (int)used, "");
        } else if (i > 0) {
            used++;
            g_string_append(grid->text, ", ");
        }
        g_string_append(grid->text, item);
        used += needed;
    }
    end_line(grid);
}

static void append_key_to_columns(Grid *grid, const CbRunAxis *axis)
{
    g_autoptr(GPtrArray) items = cb_words_new();
    for (guint value = 0; axis->values[value]; value++)
        cb_words_add_printf(items, "%s%s%c %s", value ? "" : axis->name, value ? "" : ": ",
                            digits[value], cb_say_label(axis->values[value]));
    append_items(grid, items);
}

static void append_key(Grid *grid)
{
    for (guint i = 0; !grid->words && i < grid->across->len; i++)
        append_key_to_columns(grid, axis_at(grid, grid->across, i));
    if (grid->words && grid->failures->len < 2)
        return;

    g_autoptr(GPtrArray) items = cb_words_new();
    CbCellCounts counts = cb_aggregate_count(grid->c);
    if (!grid->words)
        cb_words_add(items, ". pass");
    for (guint i = 0; i < MIN(grid->failures->len, sizeof letters - 1); i++) {
        gboolean rest = i + 2 == sizeof letters && grid->failures->len > i + 1;
        const CbCellGroup *group = grid->failures->pdata[i];
        cb_words_add_printf(items, "%c %s", letters[i],
                            rest ? "others" : group->example->failure->signature);
    }
    if (!grid->words && counts.flaky > 0)
        cb_words_add(items, "lower case if flaky");
    if (!grid->words && counts.invalid > 0)
        cb_words_add(items, "- invalid");
    if (!grid->words && counts.skipped > 0)
        cb_words_add(items, "? skipped");
    append_items(grid, items);
}

char *cb_grid_draw(const CbRun *run, const CbRunCase *c, guint width, gboolean colour)
{
    g_autoptr(GArray) down = g_array_new(FALSE, FALSE, sizeof(guint));
    guint n_groups;
    if (c->cells->len == 0 || run->header.cover > 0 || axes_suffice(c, down, &n_groups))
        return NULL;

    g_autoptr(GArray) across = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(GPtrArray) failures = cb_aggregate_failures(c);
    g_autoptr(GPtrArray) dropped = g_ptr_array_new();
    Grid grid = { .c = c, .colour = colour, .failures = failures, .down = down, .across = across };
    grid.width = width;
    grid.text = g_string_new(NULL);
    choose_axes(&grid, dropped);
    lay_out(&grid);
    if (grid.rows->len > MAX_ROWS) {
        g_string_append(grid.text,
                        "  (too many cells differ to draw here; --html has a heat map)\n");
    } else {
        append_headings(&grid);
        append_rows(&grid);
        append_key(&grid);
    }
    g_autofree char *names = cb_say_list(cb_words_view(dropped), "and");
    g_autofree char *line = cb_text_line(names);
    if (dropped->len > 0)
        g_string_append_printf(grid.text, "  (%s made no difference)\n", line);
    g_ptr_array_unref(grid.rows);
    g_ptr_array_unref(grid.columns);
    return g_string_free(grid.text, FALSE);
}
