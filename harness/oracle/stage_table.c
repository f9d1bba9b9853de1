#include "oracle/stage_table.h"

#include "oracle/stages/activate.h"
#include "oracle/stages/add.h"
#include "oracle/stages/multiply.h"
#include "oracle/stages/normalize.h"
#include "oracle/stages/quantize.h"
#include "oracle/stages/second_output.h"

#define OPTIONAL .result = NO_TENSOR, .if_skipped = CAUSE_STAGE_SKIPPED
#define WITH(operand)                                                                              \
    .needs = (operand), .operands = TENSOR(operand), .operands_in_backward = TENSOR(operand),      \
    OPTIONAL

const StageInfo STAGES[STAGE_COUNT] = {
    {"row_scale", &MULTIPLY, WITH(ROW_SCALE)},
    {"pre_scale", &MULTIPLY, WITH(PRE_SCALE)},
    {"dropout", &MULTIPLY, OPTIONAL, .options = OPTION(OPT_DROPOUT), .mask = MASK},
    {"pre_bias", &ADD, WITH(PRE_BIAS)},
    {"the second input", &ADD, WITH(X1), .mask = MASK1},
    {"pre_skip", &ADD, WITH(PRE_SKIP)},
    {"the residual", &ADD_RESIDUAL, .needs = RESIDUAL, .operands = TENSOR(RESIDUAL), .result = SUM,
     .if_skipped = CAUSE_RESIDUAL_IGNORED},
    {"the stored sum", &STORE, .result = SUM, .options = OPTION(OPT_SUM)},
    {"the gate", &MULTIPLY, WITH(GATE), .options = OPTION(OPT_GATE_BEFORE)},
    {"the norm", &NORMALIZE, .operands = GAMMA_AND_BETA, .operands_in_backward = TENSOR(GAMMA),
     .result = NO_TENSOR},
    {"mod_scale", &MULTIPLY, WITH(MOD_SCALE)},
    {"mod_shift", &ADD, WITH(MOD_SHIFT)},
    {"the addend", &ADD, WITH(ADDEND)},
    {"the activation", &ACTIVATE, OPTIONAL, .options = ACTIVATIONS},
    {"the gate", &MULTIPLY, WITH(GATE), .options = OPTION(OPT_GATE_AFTER)},
    {"the second output", &SECOND_OUTPUT, .needs = GAMMA1,
     .operands = TENSOR(GAMMA1) | TENSOR(BETA1), .operands_in_backward = TENSOR(GAMMA1), OPTIONAL,
     .is_fixed = true},
    {"the division by y_scale", &QUANTIZE_BY_GIVEN_SCALE, OPTIONAL,
     .options = OPTION(OPT_QUANT_STATIC), .is_fixed = true},
    {"the division by its scales", &QUANTIZE_BY_OWN_SCALES, OPTIONAL, .options = COMPUTED_SCALES,
     .is_fixed = true},
};
