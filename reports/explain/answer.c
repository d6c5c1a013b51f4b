#include "reports/explain/answer.h"

#include "base/files.h"
#include "results/output_folder.h"

#define ANSWER_FILE EXPLAIN_FOLDER "/answer.json"

/* `run --failed` and `--resume` change a run and leave the answer. */
static char *digest_outcomes(const Results *results)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < results->entries->len; i++) {
        const Entry *entry = results->entries->pdata[i];
        g_autofree char *line = g_strdup_printf("%s %s %s\n", entry->id,
                                                verdict_name(entry->verdict), entry->signature);
        g_checksum_update(sum, (const guchar *)line, -1);
    }
    return g_strdup(g_checksum_get_string(sum));
}

bool answer_save(const Results *results, const Json *explanation, GError **error)
{
    g_autofree char *digest = digest_outcomes(results);
    g_autoptr(Json) answer =
        json_pack("{ss sO}", "outcomes", digest, "explanation", (Json *)explanation);
    Draft draft;
    if (!output_folder_make(results->dir, EXPLAIN_FOLDER, error) ||
        !files_draft(&draft, results->dir, ANSWER_FILE, error))
        return false;
    json_dumpf(answer, draft.file, JSON_COMPACT);
    return files_commit(&draft, error);
}

Json *answer_load(const Results *results)
{
    g_autofree char *path = files_resolve(results->dir, ANSWER_FILE);
    g_autoptr(Json) answer = path ? json_load_file(path, 0, NULL) : NULL;
    g_autofree char *digest = answer ? digest_outcomes(results) : NULL;
    return g_strcmp0(digest, json_get_text(answer, "outcomes")) == 0
               ? json_incref(json_object_get(answer, "explanation"))
               : NULL;
}
