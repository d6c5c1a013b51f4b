#include "runner/stacks/builds/linked.h"

#include "base/paths.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

enum { MOST_LIBRARIES = 4096 };

static void add_folders(GPtrArray *folders, const char *list, const char *file)
{
    g_autofree char *real = path_real_or_given(file), *origin = g_path_get_dirname(real);
    g_auto(GStrv) parts = g_strsplit(list, ":", -1);
    for (char **part = parts; *part; part++) {
        g_auto(GStrv) pieces = g_regex_split_simple("\\$\\{?ORIGIN\\}?", *part, G_REGEX_RAW, 0);
        g_autofree char *folder = g_strjoinv(origin, pieces);
        if (*folder == '/' && !g_ptr_array_find_with_equal_func(folders, folder, g_str_equal, NULL))
            g_ptr_array_add(folders, g_steal_pointer(&folder));
    }
}

static void read_dynamic(Elf *elf, Elf_Scn *section, const char *file, GPtrArray *names,
                         GPtrArray *folders)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
        return;
    Elf_Data *entries = elf_getdata(section, NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(entries, i, &entry); i++) {
        const char *text = elf_strptr(elf, header.sh_link, entry.d_un.d_val);
        if (text && entry.d_tag == DT_NEEDED)
            g_ptr_array_add(names, g_strdup(text));
        else if (text && (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH))
            add_folders(folders, text, file);
    }
}

static void read_needs(const char *file, GPtrArray *names, GPtrArray *folders)
{
    int fd = g_file_test(file, G_FILE_TEST_IS_REGULAR) ? open(file, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        read_dynamic(elf, section, file, names, folders);
    elf_end(elf);
    close(fd);
}

/* Every folder's library of the name counts, so the loader's order does not matter. */
GPtrArray *linked_libraries(const char *program, const char *library_path)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    read_needs(program, names, folders);
    if (names->len > 0 && library_path)
        add_folders(folders, library_path, program);
    for (guint i = 0; i < MIN(names->len, MOST_LIBRARIES); i++) {
        const char *name = names->pdata[i];
        for (guint j = 0; j < (*name == '/' ? 1 : folders->len); j++) {
            g_autofree char *path = path_below(*name == '/' ? "/" : folders->pdata[j], name);
            if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
                g_ptr_array_find_with_equal_func(found, path, g_str_equal, NULL))
                continue;
            read_needs(path, names, folders);
            g_ptr_array_add(found, g_steal_pointer(&path));
        }
    }
    return found;
}

char *linked_needs(const char *program)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    read_needs(program, needs, folders);
    if (needs->len == 0)
        return NULL;
    for (guint i = 0; i < folders->len; i++)
        g_ptr_array_add(needs, g_strdup(folders->pdata[i]));
    g_ptr_array_add(needs, NULL);
    return g_strjoinv("\n", (char **)needs->pdata);
}
