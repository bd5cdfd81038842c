/* The built targets and their kernel tables, as arrays in the same order. */
#include "built_targets.h"
#include "cykern/ctc_api.h"
#include "cykern/real_api.h"
#include "cykern/text_api.h"

#ifdef __arm__
#include <sys/auxv.h>
#define armv7_has_neon() (getauxval(AT_HWCAP) & HWCAP_ARM_NEON && getauxval(AT_HWCAP) & HWCAP_ARM_VFPv4)
#endif

#define TARGET_NAME(unused, name, check) #name,
#define TARGET_CHECK(unused, name, check) (check),
#define TARGET_TABLE(unit, name, check) &ck_##unit##_##name,
#define DECLARE_TABLE(unit, name, check) extern const unit##_type ck_##unit##_##name;
#define TABLES(type, unit)              \
    typedef type unit##_type;           \
    CK_EACH_TARGET(DECLARE_TABLE, unit) \
    static const type *const unit[] = {CK_EACH_TARGET(TARGET_TABLE, unit)}

static const char *const target_names[] = {CK_EACH_TARGET(TARGET_NAME, )};
enum { TARGET_COUNT = sizeof target_names / sizeof *target_names };

static int cpu_runs(int target) {
    int checks[] = {CK_EACH_TARGET(TARGET_CHECK, )};
    return checks[target];
}

TABLES(ck_real_table, real_table32);
TABLES(ck_real_table, real_table64);
TABLES(ck_text_table, text_table32);
TABLES(ck_ctc_table, ctc_table64);
