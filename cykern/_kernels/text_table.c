/* Compiled once for each target. */
#include "cykern/kernels/text/compare.h"

const ck_text_table CK_TABLE = {.compare = compare, .decide = decide};
