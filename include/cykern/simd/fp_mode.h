/* The floating-point mode that kernels run in, whatever the calling thread's is: round to
 * nearest, no traps, subnormal inputs honoured. ck_leave_fp_mode puts everything back.
 *
 * With `flush`, x86 writes subnormal results as zero, since it would compute them in microcode. */
#ifndef CYKERN_FP_MODE_H
#define CYKERN_FP_MODE_H

#include "../common.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
typedef unsigned ck_fp_mode;

CK_INLINE ck_fp_mode ck_enter_fp_mode(int flush) {
    ck_fp_mode saved = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK | (saved & _MM_EXCEPT_MASK) | (flush ? _MM_FLUSH_ZERO_ON : 0));
    return saved;
}

CK_INLINE void ck_leave_fp_mode(ck_fp_mode saved) { _mm_setcsr(saved); }

#else
#include <fenv.h>
typedef fenv_t ck_fp_mode;

CK_INLINE ck_fp_mode ck_enter_fp_mode(int flush CK_UNUSED) {
    ck_fp_mode saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    return saved;
}

CK_INLINE void ck_leave_fp_mode(ck_fp_mode saved) { fesetenv(&saved); }
#endif

#endif
