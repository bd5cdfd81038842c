/* One frame of the CTC recurrences, across states. They update in place, from the last pair down. */
#include "../../math/log.h"
#include "emissions.h"

CK_INLINE ptrdiff_t round_down(ptrdiff_t pair) { return pair & -(ptrdiff_t)CK_LANES; }
#define DOWN_THE_PAIRS(at) for (ptrdiff_t at = round_down(last); at >= round_down(first); at -= CK_LANES)

typedef struct {
    vec mantissa, exponent;
} extended;

/* a + b. `b_part` is what b adds to the sum's mantissa. */
CK_INLINE extended add_extended(extended a, extended b, vec *b_part) {
    vmask b_leads = v_less(a.exponent, b.exponent);
    vec lesser = v_select(b_leads, a.mantissa, b.mantissa) * v_shrink_factor(-v_abs(a.exponent - b.exponent));
    *b_part = v_select(b_leads, b.mantissa, lesser);
    return (extended){v_select(b_leads, b.mantissa, a.mantissa) + lesser, v_max(a.exponent, b.exponent)};
}

CK_INLINE extended load_extended(const double *mantissa, const double *exponent, ptrdiff_t at) {
    return (extended){v_load(mantissa + at), v_load(exponent + at)};
}

/* The trail gets the share of each state's sum that came from a label: the one before a blank, and a label itself. */
CK_INLINE void sum_paths_with(const ck_lattice l, const double *emissions, ptrdiff_t first, ptrdiff_t last,
                              ck_trail trail, int leaves_trail) {
    vec blank_mantissa = v_splat(emissions[2 * l.blank_column]),
        blank_exponent = v_splat(emissions[2 * l.blank_column + 1]);
    DOWN_THE_PAIRS(at) {
        CK_UNROLL for (int lane = 0; lane < CK_LANES; lane++)
            memcpy(l.spread + 2 * (at + lane), emissions + 2 * l.column[at + lane], 2 * sizeof(double));
    }
    DOWN_THE_PAIRS(at) {
        vec from_before, from_itself;
        extended blank = load_extended(l.blank, l.blank_exponent, at);
        extended to_blank = add_extended(blank, load_extended(l.label, l.label_exponent, at - 1), &from_before);
        vmask open = v_equal(v_load(l.barrier + at), v_zero());
        extended entering = {v_select(open, to_blank.mantissa, blank.mantissa),
                             v_select(open, to_blank.exponent, blank.exponent)};
        extended to_label = add_extended(entering, load_extended(l.label, l.label_exponent, at), &from_itself);
        vec low = v_load(l.spread + 2 * at), high = v_load(l.spread + 2 * at + CK_LANES);
        v_store(l.blank + at, to_blank.mantissa * blank_mantissa);
        v_store(l.blank_exponent + at, to_blank.exponent + blank_exponent);
        v_store(l.label + at, to_label.mantissa * v_evens(low, high));
        v_store(l.label_exponent + at, to_label.exponent + v_odds(low, high));
        if (leaves_trail) {
            vec inverse = v_splat(1) / (to_blank.mantissa * to_label.mantissa);
            v_store(trail.blank + at, from_before * to_label.mantissa * inverse);
            v_store(trail.label + at, from_itself * to_blank.mantissa * inverse);
        }
    }
}

static void sum_paths(const ck_lattice *lattice, const double *emissions, ptrdiff_t first, ptrdiff_t last,
                      ck_trail trail) {
    if (trail.blank) sum_paths_with(*lattice, emissions, first, last, trail, 1);
    else sum_paths_with(*lattice, emissions, first, last, trail, 0);
}

CK_INLINE void renormalize_vector(double *mantissa, double *exponent) {
    binary_parts parts = v_split_binary(v_load(mantissa));
    v_store(mantissa, parts.mantissa);
    v_store(exponent, v_max(v_splat(CK_NEVER), v_load(exponent) + parts.exponent));
}

static void renormalize(const ck_lattice *l, ptrdiff_t first, ptrdiff_t last) {
    DOWN_THE_PAIRS(at) {
        renormalize_vector(l->blank + at, l->blank_exponent + at);
        renormalize_vector(l->label + at, l->label_exponent + at);
    }
}

/* Posteriors flow back in the proportions that the sums flowed forward. They lie in [0, 1], so they
 * need no exponents, and each frame's add up to 1. */
static void retrace_sums(const ck_lattice *lattice, ck_trail posterior, ptrdiff_t first, ptrdiff_t last,
                         ck_trail trail) {
    const double *barrier = lattice->barrier;
    double *to_label_before = lattice->spread;
    DOWN_THE_PAIRS(at) {
        vec label = v_load(posterior.label + at), stayed = label * v_load(trail.label + at), entered = label - stayed;
        vmask open = v_equal(v_load(barrier + at), v_zero());
        vec joint = v_load(posterior.blank + at) + v_keep_if(open, entered), crossed = joint * v_load(trail.blank + at);
        v_store(posterior.blank + at, (joint - crossed) + v_zero_if(open, entered));
        v_store(posterior.label + at, stayed);
        v_store(to_label_before + at, crossed);
    }
    DOWN_THE_PAIRS(at)
        v_store(posterior.label + at - 1, v_load(posterior.label + at - 1) + v_load(to_label_before + at));
}

/* The trail gets how many states back the best predecessor lies: 0 or 1 for a blank, up to 2 for a label. */
CK_INLINE void best_path_with(const ck_lattice l, const double *logits, ptrdiff_t first, ptrdiff_t last, ck_trail trail,
                              int leaves_trail) {
    vec blank_logit = v_splat(logits[l.blank_column]), one = v_splat(1);
    DOWN_THE_PAIRS(at) {
        real emitted[CK_LANES];
        CK_UNROLL for (int lane = 0; lane < CK_LANES; lane++) emitted[lane] = logits[l.column[at + lane]];
        vec blank = v_load(l.blank + at), label = v_load(l.label + at), before = v_load(l.label + at - 1);
        vec skipping = before + v_load(l.barrier + at), entering = v_max(blank, skipping);
        v_store(l.blank + at, v_max(blank, before) + blank_logit);
        v_store(l.label + at, v_max(label, entering) + v_load(emitted));
        if (leaves_trail) {
            v_store(trail.blank + at, v_keep_if(v_less(blank, before), one));
            v_store(trail.label + at,
                    v_keep_if(v_less(label, entering), one + v_keep_if(v_less(blank, skipping), one)));
        }
    }
}

static void best_path(const ck_lattice *lattice, const double *logits, ptrdiff_t first, ptrdiff_t last,
                      ck_trail trail) {
    if (trail.blank) best_path_with(*lattice, logits, first, last, trail, 1);
    else best_path_with(*lattice, logits, first, last, trail, 0);
}
