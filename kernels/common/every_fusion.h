/* What a built-in subject declares to take every fusion, and the fused paths of `cpu` and `cuda`.
 */
#ifndef KERNELS_EVERY_FUSION_H
#define KERNELS_EVERY_FUSION_H

#include <normcheck.h>

#define EVERY_BROADCAST                                                                            \
    (NC_BY_SAMPLE | NC_BY_FRAME | NC_BY_TOKEN | NC_BY_POSITION | NC_BY_COLUMN | NC_BY_ROW |        \
     NC_SCALAR)

static inline void accept_every_fusion(nc_subject *s) {
    s->accepts |= NC_SILU | NC_GELU | NC_RELU | NC_GATE_AFTER | NC_GATE_BEFORE | NC_MODULATE |
                  NC_NO_MOD_SHIFT | NC_QUANT_STATIC | NC_QUANT_ROWS | NC_QUANT_BLOCKS | NC_AMAX |
                  NC_AMAX_BOUND | NC_ROW_SCALE | NC_PRE_SCALE | NC_PRE_BIAS | NC_PRE_SKIP |
                  NC_ADDEND | NC_DROPOUT | NC_SECOND_INPUT | NC_SECOND_OUTPUT | NC_ROW_GROUPS |
                  NC_HEAD_VIEWS | NC_GROUP_RESIDUAL | NC_SUM | NC_OWN_Y_DTYPE;
    s->y_dtype = s->dtypes | NC_E4M3 | NC_E5M2 | NC_INT8 | NC_E4M3_FNUZ | NC_E5M2_FNUZ | NC_E2M1;
    s->scale_format =
        NC_SCALE_F32 | NC_SCALE_POWER_OF_TWO | NC_SCALE_E8M0 | NC_SCALE_E8M0_FLOOR | NC_SCALE_E4M3;
    s->scale_block = 4 | 16 | 32 | 128;
    s->mod_broadcast = s->pre_scale_broadcast = s->pre_bias_broadcast = s->pre_skip_broadcast =
        EVERY_BROADCAST;
}

#ifdef __cplusplus
extern "C" {
#endif

nc_status fused_forward(const nc_call *call);
nc_status fused_backward(const nc_call *call);

#ifdef __cplusplus
}
#endif

#endif
