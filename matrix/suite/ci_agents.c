#include "matrix/suite/ci_agents.h"

#include "matrix/suite/sections.h"

bool ci_agent_text_is_valid(const char *text)
{
    return g_utf8_validate(text, -1, NULL) &&
           g_regex_match_simple("\\A(?!\\s*\\z)[^\\p{Cc}\\p{Zl}\\p{Zp}]+\\z", text, 0, 0);
}

static void check_text(Reader *reader, const Node *text, const char *what)
{
    if (!ci_agent_text_is_valid(text->text))
        reader_fail(reader, text->position, "an agent's %s must be one line of text", what);
}

static CiAgent *read_agent(Reader *reader, const Node *name, const Node *node)
{
    const Node *map = read_fields(reader, node, "an agent", WORDS("label", "takes", "shards"));
    const Node *label = node_get(map, "label"), *takes = node_get(map, "takes");
    CiAgent *agent = arena_new0(reader->arena, CiAgent);
    agent->name = name->text;
    check_text(reader, name, "name");
    agent->labels = read_texts(reader, label ? label : name, "label");
    if (label && node_length(agent->labels) == 0)
        reader_fail(reader, label->position, "the label is empty; leave it out to use the name");
    for (guint i = 0; i < node_length(agent->labels); i++)
        check_text(reader, node_item(agent->labels, i), "label");
    agent->takes = read_condition(
        reader, takes ? takes : node_new_scalar(reader->arena, "true", name->position), "takes");
    agent->shards =
        (unsigned)read_integer(reader, node_get(map, "shards"), "shards", 1, CI_MOST_SHARDS, 0);
    return agent;
}

void ci_agents_read(Reader *reader, const Node *root)
{
    const Node *agents = node_get(root, "agents");
    for (guint i = 0; i < node_length(agents) && !reader->error; i++)
        g_ptr_array_add(reader->suite->agents,
                        read_agent(reader, node_key(agents, i), node_item(agents, i)));
}

const CiAgent *ci_agent_find(const Suite *suite, const char *name, Position position,
                             GError **error)
{
    g_autofree const char **names = g_new0(const char *, suite->agents->len + 1);
    for (guint i = 0; i < suite->agents->len; i++) {
        const CiAgent *agent = suite->agents->pdata[i];
        if (g_str_equal(agent->name, name))
            return agent;
        names[i] = agent->name;
    }
    if (names[0])
        fail_unknown(error, position, "agent", name, names);
    else
        fail_at(error, position,
                "the suite has no 'agents'; to mark a run, use --label agent=NAME");
    return NULL;
}
