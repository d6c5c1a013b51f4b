/* Included before all else, so that the observer also loads in an image whose glibc is older than
 * that of the machine which built it. glibc 2.34 moved these functions into libc, under new
 * versions. */
#pragma once

#include <features.h>

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif
#define FIRST_VERSION(name) __asm__(".symver " #name "," #name "@" FIRST_GLIBC)

FIRST_VERSION(dlclose);
FIRST_VERSION(dlerror);
FIRST_VERSION(dlopen);
FIRST_VERSION(dlvsym);
/* An older glibc has these in libpthread, which is not linked, so they get no version there. */
#if __GLIBC_PREREQ(2, 34)
FIRST_VERSION(pthread_key_create);
FIRST_VERSION(pthread_setspecific);
#endif
