/* Compiler hints and naming helpers that every header uses. */
#ifndef CYKERN_COMMON_H
#define CYKERN_COMMON_H

#include <stddef.h>
#include <stdint.h>

#define CK_INLINE static inline __attribute__((always_inline))
#define CK_NOINLINE __attribute__((noinline))
#define CK_UNUSED __attribute__((unused))
#define CK_UNROLL _Pragma("GCC unroll 16")
#define CK_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define CK_PASTE(a, b) a##b
#define CK_JOIN(a, b) CK_PASTE(a, b)

#define CK_CACHE_LINE 64
/* How many bytes ahead of a stream to prefetch. */
#define CK_READ_AHEAD 2048

/* Asks for the line at base + bytes in the first-level cache. The address need not be valid. */
CK_INLINE void ck_prefetch(const void *base, ptrdiff_t bytes) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)bytes), 0, 3);
}

/* Hides where a pointer came from. Compilers otherwise give each address near it a counter of its own, and spill them.
 */
CK_INLINE char *ck_opaque(char *pointer) {
    __asm__("" : "+r"(pointer));
    return pointer;
}

CK_INLINE ptrdiff_t ck_min(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
CK_INLINE ptrdiff_t ck_max(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }

#endif
