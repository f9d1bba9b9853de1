#include "oracle/rounding.h"

Precision precision_of(Dtype dtype, uint64_t conventions) {
    const DtypeInfo *format = &DTYPES[dtype];
    Precision p = {.format = format,
                   .one_pass = conventions & NC_ONE_PASS_VARIANCE,
                   .shifted = conventions & NC_SHIFTED_VARIANCE,
                   .stochastic = conventions & NC_STOCHASTIC_ROUNDING};
    p.u = dtype == F64 ? 0x1p-52 : 0x1p-24; /* f64 pays twice: once for the reference */
    p.narrow = (conventions & NC_NARROW_INTERMEDIATES) && dtype_is_narrow(dtype)
                   ? 2 * format->roundoff
                   : 0;
    p.few = 4 * p.u + p.narrow;
    p.flushed = dtype == F64 ? 0x1p-1022 : 0x1p-126;
    p.tiny = p.flushed + p.narrow * format->least;
    return p;
}

double error_after_adding(double value, double error, double addend, Chain chain, double u,
                          const DtypeInfo *format) {
    /* The gradient may be stored first and added after, or added term by term. */
    return error + half_ulp(fabs(value) + error, format) +
           u * (scattered_roundings(chain.terms) + periodic_roundings(chain)) * fabs(addend);
}
