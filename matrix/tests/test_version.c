#include "matrix/version.h"
#include "testing/unit.h"

/* In ascending order; those on one row are equal. */
static const char *const ladder[][4] = {
    { "0.9" },
    { "1.8.3.dev2" },
    { "1.8.3a1", "1.8.3-alpha.1" },
    { "1.8.3b2", "1.8.3beta2" },
    { "1.8.3pre1" },
    { "1.8.3rc1", "1.8.3-RC1", "1.8.3~rc1" },
    { "1.8.3rc2" },
    { "1.8.3rc10" },
    { "1.8.3", "1.8.3-14", "1.8.3+debian", "1.8.3-a1b2c3" },
    { "1.8.3p1" },
    { "1.8.3.1" },
    { "1.9", "1.09" },
    { "1.10", "1.10-ubuntu1" },
    { "7", "7.0", "v7.0.0" },
    { "535.54.03" },
    { "535.104.05" },
};

static int order_of(const char *a, const char *b)
{
    Version left, right;
    ck_assert_msg(version_parse(a, &left) && version_parse(b, &right), "%s or %s", a, b);
    return version_compare(&left, &right);
}

START_TEST(test_order)
{
    for (size_t mine = 0; mine < G_N_ELEMENTS(ladder[_i]) && ladder[_i][mine]; mine++)
        for (int row = 0; row < (int)G_N_ELEMENTS(ladder); row++)
            ck_assert_msg(order_of(ladder[_i][mine], ladder[row][0]) == (_i > row) - (_i < row),
                          "%s against %s", ladder[_i][mine], ladder[row][0]);
}
END_TEST

static const char *const non_versions[] = {
    "",
    "v",
    "latest",
    "1.",
    ".5",
    "1..2",
    "1,5",
    "4.x",
    "-1",
    "1.2 beta",
    "1.2-",
    "1.2.3.4.5.6.7.8.9",
    "99999999999999999999999",
};

START_TEST(test_non_version)
{
    Version version;
    ck_assert_msg(!version_parse(non_versions[_i], &version), "'%s'", non_versions[_i]);
}
END_TEST

static const struct {
    const char *output;
    const char *version;
} outputs[] = {
    { "mpirun.openmpi (OpenRTE) 4.1.4\n\nReport bugs to http://www.open-mpi.org/", "4.1.4" },
    { "mpirun (Open MPI) 5.0.0rc12\n", "5.0.0rc12" },
    { "Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4, repo rev: v4.1.4", "4.1.4" },
    { "HYDRA build details:\n    Version:            4.0.2\n    Release Date: Thu Apr  7",
      "4.0.2" },
    { "MPICH Version:\t3.4a2\nMPICH Release date:\tunreleased development copy", "3.4a2" },
    { "Intel(R) MPI Library 2021.10 for Linux* OS\n", "2021.10" },
    { "Intel(R) MPI Library for Linux* OS, Version 2019 Update 9 Build 20200923", "2019.9" },
    { "Intel(R) MPI Library 2019 Update 9 for Linux* OS\n", "2019.9" },
    { "MVAPICH2 Version      :\t2.3.7\nMVAPICH2 Release date :\tWed March 02 2022", "2.3.7" },
    { "MPI VERSION    : CRAY MPICH version 8.1.25.17 (ANL base 3.4a2)", "8.1.25.17" },
    { "nvcc: NVIDIA (R) Cuda compiler driver\nCopyright (c) 2005-2023 NVIDIA Corporation\n"
      "Built on Fri_Jan__6_16:45:21_PST_2023\nCuda compilation tools, release 12.0, V12.0.140\n",
      "12.0" },
    { "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug 19", "535.104.05" },
    { "OpenCL 3.0 PoCL 3.1+debian  Linux, None+Asserts, RELOC, LLVM 15.0.6", "3.0" },
    { "3.1+debian", "3.1" },
    { "3581.0 (HSA1.1,LC)", "3581.0" },
    { "2023.16.7.0.21_160000", "2023.16.7.0.21" },
    { "/opt/gcc-12.2/bin/solver: libz.so.1.2 is old\nsolver 6.5", "6.5" },
    { "solver version 7 (2024)", "7" },
    { "solver v7", "7" },
    { "solver 7\r\n", "7" },
    { "", NULL },
    { "Copyright 2024 Somebody", NULL },
    { "error 127", NULL },
    { "sh: 1: solver: not found", NULL },
    { "solver: error while loading shared libraries: libmpi.so.40.30: no such file", NULL },
    { "built for x86_64", NULL },
};

START_TEST(test_find)
{
    g_autofree char *found = version_find(outputs[_i].output);
    ck_assert_pstr_eq(found, outputs[_i].version);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_order, ladder);
    ADD_TABLE_TEST(tests, test_non_version, non_versions);
    ADD_TABLE_TEST(tests, test_find, outputs);
}
