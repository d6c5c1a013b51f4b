/* The device kernels, in the subset that OpenCL C and CUDA share. The file that includes this one
 * defines DEVICE_SOURCE, to make text or code of it, and KERNEL, GLOBAL, ITEM, Real and Index.
 *
 * pair_forces: an item is a slot, four to a cluster. It adds up what the clusters in its row of the
 * pair list do to it. Each pair is in the list from both sides, so that no atomics are needed, and
 * each side takes half of the energy. The arrays are laid out in nonbonded/gpu_backend.c.
 *
 * number_words: stamps each word of a buffer with its place, for nonbonded/large_buffer.c. */

/* clang-format off */
DEVICE_SOURCE(
KERNEL void pair_forces(Index first, Index end, GLOBAL const Real *model,
                        GLOBAL const Real *positions, GLOBAL const Real *properties,
                        GLOBAL const int *row_starts, GLOBAL const int *entries, GLOBAL Real *sums)
{
    const Index i = first + ITEM;
    if (i >= end)
        return;
    const Real cutoff2 = model[0], sigma2 = model[1], epsilon = model[2], alpha = model[3];
    const Real two_over_root_pi = model[4];
    Real fx = 0, fy = 0, fz = 0, dispersion = 0, real_space = 0, virial = 0;

    for (Index entry = row_starts[i / 4]; entry < (Index)row_starts[i / 4 + 1]; entry++) {
        const int mask = entries[2 * entry + 1] >> (4 * (int)(i % 4));
        for (int lane = 0; lane < 4; lane++) {
            const Index j = 4 * (Index)entries[2 * entry] + lane;
            const Real dx = positions[3 * i] - positions[3 * j];
            const Real dy = positions[3 * i + 1] - positions[3 * j + 1];
            const Real dz = positions[3 * i + 2] - positions[3 * j + 2];
            const Real r2 = dx * dx + dy * dy + dz * dz;
            if (((mask >> lane) & 1) == 0 || r2 >= cutoff2)
                continue;

            const Real s2 = sigma2 / r2;
            const Real s6 = s2 * s2 * s2 * properties[2 * i] * properties[2 * j];
            Real pair_virial = 24 * epsilon * s6 * (2 * s6 - 1);
            dispersion += 4 * epsilon * s6 * (s6 - 1);

            const Real charges = properties[2 * i + 1] * properties[2 * j + 1];
            if (charges != 0) {
                const Real r = sqrt(r2);
                const Real screened = charges * erfc(alpha * r) / r;
                real_space += screened;
                pair_virial += screened + charges * two_over_root_pi * alpha * exp(-alpha * alpha * r2);
            }
            virial += pair_virial;
            fx += pair_virial / r2 * dx;
            fy += pair_virial / r2 * dy;
            fz += pair_virial / r2 * dz;
        }
    }
    sums[6 * i] = fx;
    sums[6 * i + 1] = fy;
    sums[6 * i + 2] = fz;
    sums[6 * i + 3] = dispersion / 2;
    sums[6 * i + 4] = real_space / 2;
    sums[6 * i + 5] = virial / 2;
}

KERNEL void number_words(Index first, Index end, GLOBAL Index *words)
{
    const Index i = first + ITEM;
    if (i < end)
        words[i] = i + 1;
}
)
/* clang-format on */
