/* A qualification in words, for the formats that people read. The caller frees every text. */
#pragma once

#include "base/json.h"

bool document_is_qualified(const Json *qualification);

/* "release 2.0 is not qualified", on one line. */
char *document_title(const Json *qualification);
/* The date, the commit and the counts. */
char *document_summary(const Json *qualification);

/* A check's name and rule. */
char *document_check_line(const Json *check);
/* A check's reasons, each with some of its cells, on several lines. "" if it is met. */
char *document_reasons(const Json *qualification, const Json *check, size_t most_reasons,
                       size_t most_cells);

/* A row of the support matrix on one line: its machine and its stack. */
char *document_stack_line(const Json *row);
/* What passed in that row, as lines in each of which all values passed with each other. */
char *document_passed_with(const Json *row);

#define COLUMN_STATUS "Status"
#define COLUMN_TICKET "Ticket"

/* The support matrix, for HTML and Markdown: [{"title", "columns": [heading], "rows": [[text]]}],
 * without tables and columns that are empty. A text may have several lines. The caller owns it. */
Json *document_tables(const Json *qualification);
