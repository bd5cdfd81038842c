/* Compiled once for each target and type. setup.py lists kernels/axis in axis_kernels.h. */
#include "axis_kernels.h"
#include "cykern/kernels/binary.h"
#include "cykern/kernels/transpose.h"
#include "cykern/storage.h"

static const ck_axis_kernel *const axis_kernels[] = {CK_AXIS_KERNELS, NULL};

_Static_assert(sizeof(slice_state) + sizeof(slice_totals) <= 14 * sizeof(vec), "sweep_rows in rows.pxd must hold them");

const ck_real_table CK_TABLE = {
    .storage = CK_BY_TYPE(CK_FLOAT32, CK_FLOAT64),
    .itemsize = sizeof(real),
    .lanes = CK_LANES,
    .state_bytes = sizeof(slice_state) / CK_LANES,
    .totals_bytes = sizeof(slice_totals) / CK_LANES,
    .axis_kernels = axis_kernels,
    .binary_kernels = binary_kernels,
    .merge_totals = merge_totals,
    .decode = decode,
    .encode = encode,
    .scale_finite = scale_finite,
    .to_columns = to_columns,
    .from_columns = from_columns,
};
