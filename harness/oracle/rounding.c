#include "oracle/rounding.h"

/* Tiled data meets the same roundings again and again. This is paid for up to here, which is twice
 * the rows of the largest case in the huge suite. */
static const double TILED_CHAIN = 0x1p19;

Precision precision_of(Dtype dtype, uint64_t conventions) {
    const DtypeInfo *format = &DTYPES[dtype];
    Precision p = {.format = format, .one_pass = conventions & NC_ONE_PASS_VARIANCE};
    p.u = dtype == F64 ? 0x1p-52 : 0x1p-24; /* f64 pays twice: once for the reference */
    p.narrow = (conventions & NC_NARROW_INTERMEDIATES) && dtype_is_narrow(dtype)
                   ? 2 * format->roundoff
                   : 0;
    p.few = 4 * p.u + p.narrow;
    p.flushed = dtype == F64 ? 0x1p-1022 : 0x1p-126;
    p.tiny = p.flushed + p.narrow * format->least;
    return p;
}

/* Independent roundings grow like the root of their number. */
double scattered_roundings(double count) {
    return 4 + 2 * sqrt(MIN(count, LONGEST_CHAIN));
}

/* Each period of tiled data adds the same error, of about sqrt(period) roundings. */
static double periodic(Chain chain) {
    return chain.distinct < chain.terms ? 2 * MIN(chain.terms, TILED_CHAIN) / sqrt(chain.distinct)
                                        : 0;
}

double sum_error(Sum sum, Chain chain, double u) {
    /* Roundings lean one way, and so grow like their number, where the terms are alike, */
    double alike = sum.total * sum.total / MAX(chain.terms * sum.squares, NEARLY_ZERO);
    /* or where one term swallows the others. */
    double peaked = sum.squares / MAX(sum.size * sum.size, NEARLY_ZERO);
    double leaning = MIN(chain.terms, LONGEST_CHAIN) * (alike / 2 + peaked);
    return u * ((scattered_roundings(chain.terms) + leaning) * sum.size +
                periodic(chain) * fabs(sum.total));
}

double error_after_adding(double value, double error, double addend, Chain chain, double u,
                          const DtypeInfo *format) {
    /* The gradient may be stored first and added after, or added term by term. */
    return error + half_ulp(fabs(value) + error, format) +
           u * (scattered_roundings(chain.terms) + periodic(chain)) * fabs(addend);
}
