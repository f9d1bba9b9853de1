#include "emulator/ptx/bind_operands.h"

#include <string.h>

#include "base/simd.h"
#include "emulator/instructions/float_formats.h"
#include "emulator/ptx/symbols.h"

typedef struct {
    Translation *t;
    Instruction *in;
    int address_count;
    bool is_usual; /* every operand is as a warp function expects it */
} Binding;

static Type type_of_letter(const Spelling *s, char letter) {
    switch (letter) {
    case 'S':
        return s->source_type;
    case 'W':
        return TYPES[s->type].bits == 16 ? TYPE_B32 : TYPE_B64;
    case 'u':
        return TYPE_U32;
    case 'U':
        return TYPE_U64;
    case 'p':
        return TYPE_PRED;
    default:
        return s->type;
    }
}

static uint64_t literal_bits(Literal literal, Type type) {
    if (type != TYPE_F32 && type != TYPE_F64)
        return literal.bits;
    if (literal.kind == WHOLE_LITERAL)
        return float_write(type, (double)(int64_t)literal.bits, 0, 0);
    Type written = literal.kind == F32_LITERAL ? TYPE_F32 : TYPE_F64;
    return written == type ? literal.bits
                           : float_write(type, float_read(written, literal.bits, 0, 0), 0, 0);
}

static bool bind_term(Binding *b, const Term *term, Type type, bool is_result) {
    Instruction *in = b->in;
    int bits = TYPES[type].bits;
    Operand operand = term->in_register;
    if (term->is_literal)
        operand = constant_operand(b->t, literal_bits(term->literal, type), bits);
    b->is_usual &= operand.bits == bits && !operand.is_negated;
    if (operand.bits && (operand.bits == 1) != (bits == 1))
        return false;
    if (is_result && in->result_count < MOST_RESULTS) {
        in->results[in->result_count++] = operand;
        return operand.bank < SPECIAL_REGISTERS;
    }
    if (is_result || in->source_count == MOST_SOURCES)
        return false;
    in->sources[in->source_count++] = operand;
    return operand.bits;
}

static bool bind_address(Binding *b, const Argument *argument) {
    const Term *base = &argument->terms[0];
    Address *address = &b->in->addresses[b->address_count++];
    *address = (Address){base->in_register, argument->offset};
    if (base->is_literal)
        *address = (Address){.offset = base->literal.bits + argument->offset};
    return argument->shape == IN_BRACKETS && address->base.bits != 1;
}

static int vector_length(const Spelling *s) {
    if (s->modifiers & VECTOR_OF_4)
        return 4;
    return s->modifiers & VECTOR_OF_2 ? 2 : 1;
}

static bool bind_argument(Binding *b, const Argument *argument, char letter, bool is_result) {
    const Spelling *s = &b->in->spelling;
    Type type = type_of_letter(s, letter);
    if (letter == 'A')
        return bind_address(b, argument);
    if (argument->shape == TWO_RESULTS) {
        b->is_usual = false;
        return is_result && letter != 'V' && bind_term(b, &argument->terms[0], type, true) &&
               bind_term(b, &argument->terms[1], TYPE_PRED, true);
    }
    if (argument->shape == IN_BRACKETS || argument->count != (letter == 'V' ? vector_length(s) : 1))
        return false;
    for (int i = 0; i < argument->count; i++)
        if (!bind_term(b, &argument->terms[i], type, is_result))
            return false;
    return true;
}

/* The one of a family's alternatives that has so many operands, or NULL. */
static const char *letters_for(const FormFamily *family, int count) {
    for (const char *letters = family->operands;; letters++) {
        size_t length = strcspn(letters, "/");
        if (length == (size_t)count + 1)
            return letters;
        letters += length;
        if (!*letters)
            return NULL;
    }
}

/* mov with braces on one side splits a register into parts, or joins them. */
static bool bind_parts(Binding *b, const Argument arguments[2]) {
    bool unpacks = arguments[0].shape == VECTOR_OF_TERMS;
    const Argument *parts = &arguments[!unpacks];
    Type whole = b->in->spelling.type;
    int bits = TYPES[whole].bits / parts->count;
    Type part = bits == 32 ? TYPE_B32 : (bits == 16 ? TYPE_B16 : TYPE_B8);
    b->in->action = unpacks ? DO_UNPACK : DO_PACK;
    for (int i = 0; i < parts->count; i++)
        if (!bind_term(b, &parts->terms[i], part, unpacks))
            return false;
    return bits == TYPES[part].bits && bind_argument(b, &arguments[unpacks], 'T', !unpacks);
}

/* A load or a store of a parameter that is kept in a register is a move of the same width. */
static bool bind_as_move(Translation *t, const Argument arguments[2], Instruction *in) {
    Argument plain[] = {arguments[0], arguments[1]};
    Argument *parameter = &plain[in->action == DO_LOAD];
    parameter->shape = SINGLE_TERM;
    Type type = in->spelling.type;
    if (parameter->offset || vector_length(&in->spelling) > 1)
        return false;
    in->spelling = spelling_of(TYPES[type].bits > 32 ? "mov.b64" : "mov.b32");
    const Form *move = form_table_find(t->forms, in->spelling.key);
    in->spelling.type = in->spelling.source_type = type;
    return bind_operands(t, move, plain, 2, in);
}

static bool is_about_parameter_in_register(Action action, const Argument *arguments, int count) {
    if (count != 2 || (action != DO_LOAD && action != DO_STORE))
        return false;
    const Argument *address = &arguments[action == DO_LOAD];
    return address->shape == IN_BRACKETS && address->terms[0].is_parameter &&
           !address->terms[0].is_literal;
}

bool bind_operands(Translation *t, const Form *form, const Argument *arguments, int count,
                   Instruction *in) {
    Binding b = {t, in, .is_usual = true};
    in->family = form->family;
    in->action = form->family->action;
    if (is_about_parameter_in_register(in->action, arguments, count))
        return bind_as_move(t, arguments, in);
    if (count == 2 && strncmp(form->name, "mov.", 4) == 0 &&
        (arguments[0].shape == VECTOR_OF_TERMS || arguments[1].shape == VECTOR_OF_TERMS))
        return bind_parts(&b, arguments);
    const char *letters = letters_for(form->family, count);
    if (!letters)
        return false;
    bool is_result = true;
    for (int i = 0; i < count; i++, letters++) {
        if (*letters == '=') {
            is_result = false;
            letters++;
        }
        if (!bind_argument(&b, &arguments[i], *letters, is_result))
            return false;
    }
    in->for_warp = b.is_usual ? form->for_warp : NULL;
    return true;
}
