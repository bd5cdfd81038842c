/* Prints each check that fails. test_primitives.py compiles this for every target and type. */
#include <stdio.h>

#include <cykern/math/exp.h>
#include <cykern/math/log.h>

#define CHECK(condition) ((condition) ? 0 : printf("line %d: %s\n", __LINE__, #condition))

static real lane(vec v, int number) {
    real lanes[CK_LANES];
    v_store(lanes, v);
    return lanes[number];
}

static double ulps(real got, long double exact) {
    return (double)(fabsl(got - exact) / ldexpl(1, ilogbl(exact) - CK_MANTISSA_BITS));
}

static void check_movement(void) {
    real numbers[8 * CK_LANES], stored[8 * CK_LANES] = {0};
    for (int i = 0; i < 8 * CK_LANES; i++) numbers[i] = (real)(i + 1);
    vec a = v_load(numbers), b = v_load(numbers + CK_LANES), columns[CK_COLUMNS];
    v_load_columns(numbers, 7, columns);
    v_store_columns(stored, 7, columns);
    for (int i = 0; i < CK_LANES; i++) {
        CHECK(lane(v_evens(a, b), i) == numbers[2 * i] && lane(v_odds(a, b), i) == numbers[2 * i + 1]);
        for (int c = 0; c < CK_COLUMNS; c++)
            CHECK(lane(columns[c], i) == numbers[7 * i + c] && stored[7 * i + c] == numbers[7 * i + c]);
    }
    for (int count = 1; count < CK_LANES; count++) {
        v_store(stored, v_zero());
        v_store_part(stored, count, a);
        for (int i = 0; i < CK_LANES; i++) {
            CHECK(lane(v_load_part(numbers, count, v_splat(-1)), i) == (i < count ? numbers[i] : -1));
            CHECK(stored[i] == (i < count ? numbers[i] : 0));
        }
    }
}

static void check_nan(void) {
    volatile real hidden = (real)NAN;
    vec nan = v_splat(hidden), one = v_splat(1);
    CHECK(isnan(lane(v_max(one, nan), 0)) && isnan(lane(v_min(one, nan), 0)));
    CHECK(!v_any(v_less(nan, one)) && !v_any(v_equal(nan, nan)));
    CHECK(lane(v_zero_if(v_equal(one, one), nan), 0) == 0 && lane(v_keep_if(v_less(one, one), nan), 0) == 0);
    CHECK(lane(v_count(v_splat(CK_ROUNDER), v_equal(one, one)), 0) == CK_ROUNDER + 1);
}

static void check_bounds(void) {
    exp_base base = exp_base_for(1);
    double worst_exp = 0, worst_log = 0;
    for (int i = -500000; i <= 500000; i++) {
        real x = (real)(i * (1.38 * EXP_REACH / 500000)), z = (real)exp2(i / 12500.0);
        vec value = v_splat(x), logarithm = v_splat(z);
        exp_window window = exp_window_for_peak(value, &base);
        exp_each(&value, 1, window, &base);
        log1p_each(&logarithm, 1);
        worst_exp = fmax(worst_exp,
                         ulps(lane(value, 0), ldexpl(expl((long double)x / 2), (int)lane(exp_window_shift(window), 0)) *
                                                  expl((long double)x / 2)));
        worst_log = fmax(worst_log, ulps(lane(logarithm, 0), log1pl(z)));
    }
    CHECK(worst_exp < 1.5);
    CHECK(worst_log < 2);
}

int main(void) {
    check_movement();
    check_nan();
    if (LDBL_MANT_DIG > DBL_MANT_DIG) check_bounds();
    return 0;
}
