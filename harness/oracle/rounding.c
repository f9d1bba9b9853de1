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
    p.tanh_error = conventions & NC_APPROXIMATE_TANH ? 0x1p-11 : 0; /* PTX's tanh.approx.f32 */
    return p;
}

double error_after_adding(double value, double error, double addend, Chain chain, double u,
                          const DtypeInfo *format) {
    /* The gradient may be stored first and added after, or added term by term. */
    return error + half_ulp(fabs(value) + error, format) +
           u * (scattered_roundings(chain.terms) + periodic_roundings(chain)) * fabs(addend);
}

VECTORIZED void bounded_multiply(const Precision *precision, Bounded a, Bounded b, int64_t count,
                                 Bounded to) {
    const Precision p = *precision;
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        double e_a = a.error ? a.error[i] : 0;
        double e_b = b.error ? b.error[i] : 0;
        double product = a.value[i] * b.value[i];
        to.error[i] = fabs(b.value[i]) * e_a + (fabs(a.value[i]) + e_a) * e_b +
                      p.few * fabs(product) + p.tiny;
        to.value[i] = product;
    }
}
