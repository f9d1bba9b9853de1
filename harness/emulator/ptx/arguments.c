#include "emulator/ptx/arguments.h"

#include "emulator/ptx/symbols.h"

static const char *const SPECIAL_NAMES[SPECIAL_COUNT] = {
    [THREAD_X] = "%tid",
    [BLOCK_SIZE_X] = "%ntid",
    [BLOCK_X] = "%ctaid",
    [GRID_SIZE_X] = "%nctaid",
    [LANE_NUMBER] = "%laneid",
    [WARP_NUMBER] = "%warpid",
    [OWN_LANE] = "%lanemask_eq",
    [LANES_BELOW] = "%lanemask_lt",
    [LANES_UP_TO] = "%lanemask_le",
    [LANES_ABOVE] = "%lanemask_gt",
    [LANES_FROM] = "%lanemask_ge",
    [DYNAMIC_SHARED_BYTES] = "%dynamic_smem_size",
};

static bool take_special(Lexer *lexer, Token name, Term *term) {
    static const char *const AXES[] = {"x", "y", "z"};
    int special = 0;
    while (special < SPECIAL_COUNT &&
           !(SPECIAL_NAMES[special] && token_is(name, SPECIAL_NAMES[special])))
        special++;
    int axis = 0;
    while (special < LANE_NUMBER && axis < COUNT_OF(AXES) && !take_modifier(lexer, AXES[axis]))
        axis++;
    uint32_t offset = (uint32_t)(special + axis) * LANES * (uint32_t)sizeof(uint32_t);
    term->in_register = (Operand){offset, SPECIAL_REGISTERS, .bits = 32};
    return special < SPECIAL_COUNT && axis < COUNT_OF(AXES);
}

/* nvcc writes a negative offset as +-4. */
static bool take_offset(Lexer *lexer, uint64_t *total) {
    Literal offset = {0};
    if (!take_mark(lexer, '+') && !is_mark(lexer->next, '-'))
        return true;
    bool is_read = take_literal(lexer, &offset);
    *total += offset.bits;
    return is_read;
}

bool take_term(Translation *t, Lexer *lexer, Term *term) {
    *term = (Term){.is_literal = lexer->next.kind == TOKEN_NUMBER || is_mark(lexer->next, '-')};
    if (term->is_literal)
        return take_literal(lexer, &term->literal);
    bool is_negated = take_mark(lexer, '!');
    if (lexer->next.kind != TOKEN_NAME)
        return false;
    Token name = lexer_take(lexer);
    Symbol symbol;
    if (find_symbol(t, name, &symbol)) {
        term->in_register = symbol.first_register;
        term->in_register.is_negated = is_negated;
        term->is_parameter = symbol.is_parameter;
        term->is_literal = !symbol.first_register.bits;
        term->literal.bits = symbol.address;
        return !term->is_literal || take_offset(lexer, &term->literal.bits);
    }
    if (token_is(name, "WARP_SZ"))
        *term = (Term){.is_literal = true, .literal.bits = LANES};
    return term->is_literal || token_is(name, "_") || take_special(lexer, name, term) ||
           REFUSE_STATEMENT(t, "%.*s", name.length, name.text);
}

static bool take_vector(Translation *t, Lexer *lexer, Argument *argument) {
    *argument = (Argument){.shape = VECTOR_OF_TERMS};
    do {
        if (argument->count == MOST_RESULTS ||
            !take_term(t, lexer, &argument->terms[argument->count++]))
            return false;
    } while (take_mark(lexer, ','));
    if (argument->count == 1)
        argument->shape = SINGLE_TERM;
    return take_mark(lexer, '}');
}

static bool take_argument(Translation *t, Lexer *lexer, Argument *argument) {
    if (take_mark(lexer, '{'))
        return take_vector(t, lexer, argument);
    *argument = (Argument){take_mark(lexer, '[') ? IN_BRACKETS : SINGLE_TERM, .count = 1};
    if (!take_term(t, lexer, &argument->terms[0]))
        return false;
    if (argument->shape == IN_BRACKETS)
        return take_offset(lexer, &argument->offset) && take_mark(lexer, ']');
    if (!take_mark(lexer, '|'))
        return true;
    argument->shape = TWO_RESULTS;
    return take_term(t, lexer, &argument->terms[argument->count++]);
}

bool take_arguments(Translation *t, Lexer *lexer, Argument arguments[MOST_ARGUMENTS], int *count) {
    for (*count = 0; !is_mark(lexer->next, ';'); ++*count)
        if (*count == MOST_ARGUMENTS || (*count && !take_mark(lexer, ',')) ||
            !take_argument(t, lexer, &arguments[*count]))
            return false;
    return true;
}
