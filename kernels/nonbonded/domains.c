#include "nonbonded/domains.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Export *items;
    int count, capacity;
} Exports;

Domains domains_split(const Vec3 box, int rank_count)
{
    Domains best = { { box[0], box[1], box[2] }, { rank_count, 1, 1 } };
    double least_surface = INFINITY;
    for (int x = 1; x <= rank_count; x++) {
        for (int y = 1; x * y <= rank_count; y++) {
            int z = rank_count / (x * y);
            double surface = x / box[0] + y / box[1] + z / box[2];
            if (x * y * z == rank_count && surface < least_surface) {
                least_surface = surface;
                best = (Domains){ { box[0], box[1], box[2] }, { x, y, z } };
            }
        }
    }
    return best;
}

static double width_of(const Domains *domains, int axis)
{
    return domains->box[axis] / domains->counts[axis];
}

static int rank_at(const Domains *domains, const int cell[3])
{
    return cell[0] + domains->counts[0] * (cell[1] + domains->counts[1] * cell[2]);
}

static void cell_of(const Domains *domains, int rank, int cell[3])
{
    for (int axis = 0; axis < 3; axis++) {
        cell[axis] = rank % domains->counts[axis];
        rank /= domains->counts[axis];
    }
}

int domains_wrap(const Domains *domains, const Vec3 position, Vec3 wrapped)
{
    int cell[3];
    for (int axis = 0; axis < 3; axis++) {
        double inside = fmod(position[axis], domains->box[axis]);
        wrapped[axis] = inside < 0 ? inside + domains->box[axis] : inside;
        /* Rounding can put an atom on the far face itself. */
        cell[axis] = (int)fmin(wrapped[axis] / width_of(domains, axis), domains->counts[axis] - 1);
    }
    return rank_at(domains, cell);
}

void domains_centre(const Domains *domains, int rank, Vec3 centre)
{
    int cell[3];
    cell_of(domains, rank, cell);
    for (int axis = 0; axis < 3; axis++)
        centre[axis] = (cell[axis] + 0.5) * width_of(domains, axis);
}

/* Cells go on beyond the box here: those outside it are the periodic images of domains. */
static bool imports_from(const int cell[3], const int own[3])
{
    for (int axis = 2; axis >= 0; axis--)
        if (cell[axis] != own[axis])
            return cell[axis] < own[axis];
    return false;
}

static double distance2_to_cell(const Domains *domains, const int cell[3], const Vec3 position)
{
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        double width = width_of(domains, axis);
        double gap = fabs(position[axis] - (cell[axis] + 0.5) * width) - width / 2;
        sum += gap > 0 ? gap * gap : 0;
    }
    return sum;
}

static void add_export(Exports *exports, const Domains *domains, const int cell[3], int atom)
{
    if (exports->count == exports->capacity) {
        exports->capacity *= 2;
        exports->items = memory_resize(exports->items, (size_t)exports->capacity, sizeof(Export));
    }
    Export *export = &exports->items[exports->count++];
    int inside[3];
    for (int axis = 0; axis < 3; axis++) {
        int boxes = (int)floor((double)cell[axis] / domains->counts[axis]);
        inside[axis] = cell[axis] - boxes * domains->counts[axis];
        export->shift[axis] = -boxes * domains->box[axis];
    }
    export->rank = rank_at(domains, inside);
    export->atom = atom;
}

static void export_atom(Exports *exports, const Domains *domains, const int own[3],
                        const Vec3 position, int atom, double range)
{
    int low[3];
    int high[3];
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = (int)floor((position[axis] - range) / width_of(domains, axis));
        high[axis] = (int)floor((position[axis] + range) / width_of(domains, axis));
    }
    int cell[3];
    for (cell[2] = low[2]; cell[2] <= high[2]; cell[2]++)
        for (cell[1] = low[1]; cell[1] <= high[1]; cell[1]++)
            for (cell[0] = low[0]; cell[0] <= high[0]; cell[0]++)
                if (imports_from(cell, own) &&
                    distance2_to_cell(domains, cell, position) < range * range)
                    add_export(exports, domains, cell, atom);
}

static int compare_exports(const void *left, const void *right)
{
    const Export *a = left;
    const Export *b = right;
    return a->rank != b->rank ? a->rank - b->rank : a->atom - b->atom;
}

Export *domains_exports(const Domains *domains, int rank, Vec3 *home, int home_count, double range,
                        int *export_count)
{
    Exports exports = { .items = NEW(Export, 1), .capacity = 1 };
    int own[3];
    cell_of(domains, rank, own);
    for (int atom = 0; atom < home_count; atom++)
        export_atom(&exports, domains, own, home[atom], atom, range);
    qsort(exports.items, (size_t)exports.count, sizeof(Export), compare_exports);
    *export_count = exports.count;
    return exports.items;
}
