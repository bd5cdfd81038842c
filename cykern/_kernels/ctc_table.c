/* Compiled once for each target. */
#include "cykern/kernels/ctc/lattice.h"

const ck_ctc_table CK_TABLE = {center, exponentiate, sum_paths, renormalize, retrace_sums, best_path};
