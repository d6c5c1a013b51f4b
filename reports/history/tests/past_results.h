/* PastResults from a line such as "pa Fb/1 Fb@2", the oldest first. Each word is a verdict's letter
 * and a commit, or "_" for none. After those, "/X" is a signature, "@X" the driver's version, "+"
 * marks uncommitted changes, "~" an intermittent failure, and "^" a `--failed` of the run before.
 * "{...}" is the details, with ' for ". They last until the test ends. */
#pragma once

#include "reports/history/classify.h"

#include <string.h>

static inline const char *marked(const char *word, char mark, const char *otherwise)
{
    const char *place = memchr(word, mark, strcspn(word, "{"));
    return place ? g_intern_string((char[]){ place[1], '\0' }) : otherwise;
}

static inline PastResults past_results_from(const char *line)
{
    static RunRecord runs[100];
    static PastResult all[G_N_ELEMENTS(runs)];
    static Json *versions;
    versions = versions ? versions : json_array();
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    guint count = g_strv_length(words);
    for (guint i = 0; i < count; i++) {
        char *word = g_strdelimit(words[i], "'", '"');
        runs[i] = (RunRecord){ i + 1, marked(word, '^', NULL) ? runs[i - 1].first_at : i + 1,
                               "2027-01-31T02:00:00Z",
                               word[1] == '_' ? "" : g_intern_string((char[]){ word[1], '\0' }),
                               marked(word, '+', NULL) != NULL };
        Json *own = json_pack("{ss}", "driver.version", marked(word, '@', "1"));
        json_array_append_new(versions, own);
        all[count - 1 - i] = (PastResult){ &runs[i],
                                           word[0],
                                           marked(word, '~', NULL) != NULL,
                                           count - 1 - i,
                                           marked(word, '/', ""),
                                           own,
                                           g_intern_string(strchr(word, '{')) };
    }
    return (PastResults){ all, count };
}
