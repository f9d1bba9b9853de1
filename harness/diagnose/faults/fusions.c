#include "diagnose/faults/fusions.h"

#include "oracle/stages/activate.h"

static bool is_gate(const StageInfo *stage) {
    return stage->needs == GATE;
}

/* An activation that is the identity is one that is skipped. */
static int curves_at(const StageInfo *stage) {
    if (is_gate(stage))
        return CURVE_COUNT;
    return stage->kind == &ACTIVATE ? CURVE_IDENTITY : 0;
}

static bool use_other_curve(Trial *trial) {
    Formula *formula = &trial->computation.formula;
    Curve *curve = is_gate(trial->stage) ? &formula->gate : &formula->activation;
    bool is_other = *curve != (Curve)trial->form;
    *curve = (Curve)trial->form;
    return is_other;
}

static Text describe_curve(Hypothesis h, double fitted) {
    static const char *const NAMES[CURVE_COUNT] = {
        "SiLU",      "GELU by erf",          "GELU by tanh", "ReLU",
        "a sigmoid", "v * sigmoid(1.702 v)", "the identity"};
    (void)fitted;
    return short_text("%s as %s", NAMES[h.form],
                      is_gate(h.stage) ? "the gate's function" : "the activation");
}

const FaultKind WRONG_CURVE = {CAUSE_WRONG_ACTIVATION,     ALL_OUTPUTS,
                               .forms_at = curves_at,      .describe = describe_curve,
                               .prepare = use_other_curve, .at.statistics = keep_given_statistics};

enum { FIRST_TERM_ALONE, VALUE_FOR_SLOPE, SLOPE_FORMS };

static int slopes_at(const StageInfo *stage) {
    return curves_at(stage) ? SLOPE_FORMS : 0;
}

static bool is_backward(Trial *trial) {
    return trial->seen->direction == BACKWARD;
}

static void wrong_slopes(const Trial *trial, const double *at, const double *values, double *slopes,
                         int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (trial->form == VALUE_FOR_SLOPE)
            slopes[i] = values[i];
        else if (at[i] != 0)
            slopes[i] = values[i] / at[i];
}

const FaultKind WRONG_SLOPE = {CAUSE_WRONG_SLOPE,
                               GRADIENTS,
                               .forms_at = slopes_at,
                               TEXTS("a slope of s(v) alone, for a function v * s(v)",
                                     "the function's value in place of its slope"),
                               .prepare = is_backward,
                               .at.slopes = wrong_slopes};

static int one_at_activation(const StageInfo *stage) {
    return stage->kind == &ACTIVATE;
}

static bool move_into_norm(Trial *trial) {
    trial->fault.skipped = true;
    return trial->seen->direction == FORWARD;
}

static void activate_xhat(const Trial *trial, Norm *norm) {
    Norm activated = *norm;
    activated.xhat = norm->dx; /* which a forward has no use for */
    activated.e_xhat = norm->e_dx;
    curve_apply(trial->computation.formula.activation, &norm->precision,
                (Bounded){norm->xhat, norm->e_xhat}, norm->group.size,
                (Bounded){activated.xhat, activated.e_xhat}, (Bounded){norm->w, norm->terms});
    norm_y(&activated);
}

const FaultKind ACTIVATION_BEFORE_AFFINE = {CAUSE_WRONG_ORDER,
                                            TENSOR(Y),
                                            .forms_at = one_at_activation,
                                            TEXTS("the activation applied before gamma and beta"),
                                            .prepare = move_into_norm,
                                            .at.y = activate_xhat};

enum { WITHOUT_ONE, WITH_ONE, SCALE_FOR_SHIFT, MODULATION_FORMS };

static int modulations_at(const StageInfo *stage) {
    return stage->needs == MOD_SCALE ? MODULATION_FORMS : 0;
}

static bool modulate_wrongly(Trial *trial) {
    Computation *computation = &trial->computation;
    Values *inputs = computation->inputs.of;
    if (trial->form == SCALE_FOR_SHIFT) {
        Values shift = inputs[MOD_SHIFT];
        inputs[MOD_SHIFT] = inputs[MOD_SCALE];
        inputs[MOD_SCALE] = shift;
        return shift.data;
    }
    double offset = trial->form == WITH_ONE ? 1 : 0;
    bool is_other = computation->formula.mod_offset != offset;
    computation->formula.mod_offset = offset;
    return is_other;
}

const FaultKind WRONG_MODULATION = {
    CAUSE_WRONG_MODULATION, ALL_OUTPUTS, .forms_at = modulations_at,
    TEXTS("a factor of mod_scale alone, without the 1",
          "a factor of 1 + mod_scale, though NC_PLAIN_MOD_SCALE is declared",
          "mod_scale and mod_shift swapped"),
    .prepare = modulate_wrongly};

/* Which of an operand's rows is read. For mod_scale each comes again, with mod_shift alike. */
enum { FIRST_ROW, LAST_ROW, NEXT_ROW, PREVIOUS_ROW, ROW_BY_REMAINDER, ROW_FORMS };

static int misreadings_at(const StageInfo *stage) {
    if (!(stage->operands & BROADCAST_TENSORS))
        return 0;
    /* A row_scale has as many rows as x, so their remainder is right. */
    if (stage->needs == ROW_SCALE)
        return ROW_BY_REMAINDER;
    return stage->needs == MOD_SCALE ? 2 * ROW_FORMS : ROW_FORMS;
}

/* `amount` becomes the length of the operand's rows. */
static bool has_several_rows(Trial *trial) {
    const CaseData *data = trial->seen->data;
    const Case *c = &data->block;
    TensorId operand = trial->stage->needs;
    bool by_rows = OPS[c->op].by_rows;
    Shape shape = tensor_shape(c, operand);
    trial->amount = shape_product(&shape, by_rows ? c->axis : 1, shape.rank);
    return !data->c.tile && tensor_elements(c, operand) > trial->amount &&
           (trial->form < ROW_FORMS || extend_to_mod_shift(trial));
}

static int64_t other_row(const Trial *trial, const Group *group, TensorId operand, int64_t i,
                         int64_t right) {
    (void)i;
    int64_t rows = trial->computation.inputs.of[operand].count / trial->amount;
    int64_t row = right / trial->amount;
    const int64_t read[ROW_FORMS] = {0, rows - 1, row + 1, row + rows - 1, group->index};
    return read[trial->form % ROW_FORMS] % rows * trial->amount + right % trial->amount;
}

static Text describe_other_row(Hypothesis h, double fitted) {
    static const char *const WHICH[ROW_FORMS] = {
        "the first sample or row throughout", "the last sample or row throughout",
        "the next sample or row", "the previous sample or row",
        "the row at x's row modulo their number"};
    (void)fitted;
    return short_text("%s%s taken from %s", TENSOR_NAMES[h.stage->needs],
                      h.form < ROW_FORMS ? "" : " and mod_shift", WHICH[h.form % ROW_FORMS]);
}

const FaultKind BROADCAST_INDEX = {
    CAUSE_OPERAND_INDEX,         ALL_OUTPUTS,
    .forms_at = misreadings_at,  .describe = describe_other_row,
    .prepare = has_several_rows, .at = {.lookup = other_row, .statistics = keep_given_statistics}};

enum { NOT_SCALED, OVER_P, TIMES_KEPT_SHARE, MASK_INVERTED, DROPOUT_FORMS };

static int dropouts_at(const StageInfo *stage) {
    return stage->mask == MASK ? DROPOUT_FORMS : 0;
}

static bool drop_wrongly(Trial *trial) {
    Formula *formula = &trial->computation.formula;
    double p = trial->seen->data->c.dropout;
    const double scales[DROPOUT_FORMS] = {1, 1 / p, 1 - p, formula->kept_scale};
    formula->kept_scale = scales[trial->form];
    formula->inverts_mask = trial->form == MASK_INVERTED;
    return true;
}

const FaultKind WRONG_DROPOUT = {
    CAUSE_WRONG_DROPOUT,
    ALL_OUTPUTS,
    .forms_at = dropouts_at,
    TEXTS("kept elements that are not divided by 1 - p", "kept elements divided by p",
          "kept elements multiplied by 1 - p", "a mask that holds 1 where an element is dropped"),
    .prepare = drop_wrongly,
    .at.statistics = keep_given_statistics};
