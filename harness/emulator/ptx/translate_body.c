#include "emulator/ptx/translate_body.h"

#include "emulator/ptx/bind_operands.h"
#include "emulator/ptx/labels.h"
#include "emulator/ptx/places.h"
#include "emulator/ptx/symbols.h"

/* Inlining can multiply a short text without bound. */
enum { DEEPEST = 100, MOST_STATEMENTS = 1 << 22, MOST_CALL_ARGUMENTS = 64 };

typedef struct Frame {
    Translation *t;
    const struct Frame *caller;
    const Function *function;
    Lexer lexer;
    Labels labels;
    int64_t first_place;
    int call_place;
    int depth;           /* of calls and braces together */
    int64_t *statements; /* of the whole kernel */
} Frame;

/* No name in PTX has a space, so this is free for where `ret` leads. */
static const Token END_LABEL = {"the end", 7, TOKEN_NAME};

static void translate_block(Frame *f);

static void add_instruction(Translation *t, Instruction in) {
    Program *p = t->program;
    if (p->length + 1 >= 1 << INSTRUCTION_NUMBER_BITS &&
        !REFUSE_KERNEL(t, "room for so long a kernel"))
        return;
    Instruction *grown = pool_grow(t->pool, p->code, p->length, &t->code_capacity, sizeof *grown);
    if (!grown)
        return;
    p->code = grown;
    in.place = t->place;
    p->code[p->length++] = in;
}

static void add_branch(Frame *f, Operand guard, Token label) {
    note_branch(f->t, &f->labels, label);
    add_instruction(f->t, (Instruction){.action = DO_BRANCH, .guard = guard});
}

typedef struct {
    Symbol symbols[MOST_CALL_ARGUMENTS];
    int count, result_count; /* results come first */
} CallArguments;

static bool take_call_arguments(Frame *f, CallArguments *arguments) {
    while (!take_mark(&f->lexer, ')')) {
        take_mark(&f->lexer, ',');
        if (arguments->count == MOST_CALL_ARGUMENTS || f->lexer.next.kind != TOKEN_NAME ||
            !find_symbol(f->t, lexer_take(&f->lexer), &arguments->symbols[arguments->count++]))
            return false;
    }
    return true;
}

/* The callee's parameters are other names for the caller's, so nothing is copied. */
static bool bind_parameters(Frame *callee, const CallArguments *arguments) {
    Lexer *lexer = &callee->lexer;
    int bound = 0;
    while (!take_mark(lexer, '{')) {
        Declaration d;
        if (lexer->next.kind == TOKEN_END)
            return false;
        if (!space_named(lexer->next)) {
            lexer_take(lexer);
            continue;
        }
        if (!take_declaration_start(lexer, &d) || !take_declared_name(lexer, &d) ||
            bound == arguments->count)
            return false;
        Symbol alias = arguments->symbols[bound++];
        alias.name = d.name;
        alias.numbered = 0;
        add_symbol(callee->t, alias);
    }
    return bound == arguments->count;
}

static void translate_function(Frame *f) {
    Translation *t = f->t;
    translate_block(f);
    note_label(t, &f->labels, END_LABEL);
    resolve_branches(t, &f->labels, &(Labels){0});
    if (f->labels.branches.count)
        (void)REFUSE_KERNEL(t, "a branch to no label");
}

static bool inline_call(Frame *f, const Function *function, const CallArguments *arguments,
                        Operand guard) {
    Translation *t = f->t;
    for (const Frame *outer = f; outer; outer = outer->caller)
        if (outer->function == function)
            return REFUSE_STATEMENT(t, "recursion");
    Frame callee = {t,
                    f,
                    function,
                    function->header,
                    .first_place = t->program->place_count,
                    .call_place = t->place,
                    .depth = f->depth,
                    .statements = f->statements};
    Scope scope = t->scope;
    int64_t first_visible = t->first_visible;
    t->first_visible = scope.symbol_count;
    bool is_bound = bind_parameters(&callee, arguments);
    guard.is_negated = !guard.is_negated;
    if (is_bound && guard.bits)
        add_branch(&callee, guard, END_LABEL);
    if (is_bound)
        translate_function(&callee);
    t->scope = scope;
    t->first_visible = first_visible;
    t->place = callee.call_place;
    return is_bound;
}

/* printf and assert call these, which the driver provides. */
static bool call_builtin(Frame *f, Token name, const CallArguments *arguments, Operand guard) {
    const Symbol *given = arguments->symbols + arguments->result_count;
    Instruction in = {.guard = guard, .source_count = 2};
    if (token_is(name, "vprintf"))
        in.action = DO_PRINT;
    else if (token_is(name, "__assertfail"))
        in.action = DO_FAIL_ASSERTION;
    if (!in.action || arguments->count < arguments->result_count + in.source_count)
        return REFUSE_STATEMENT(f->t, "a call of %.*s", name.length, name.text);
    for (int i = 0; i < in.source_count; i++)
        in.sources[i] = given[i].first_register;
    add_instruction(f->t, in);
    return true;
}

static bool translate_call(Frame *f, Operand guard) {
    Lexer *lexer = &f->lexer;
    CallArguments arguments = {0};
    if (take_mark(lexer, '(') && !(take_call_arguments(f, &arguments) && take_mark(lexer, ',')))
        return false;
    arguments.result_count = arguments.count;
    Token name = lexer_take(lexer);
    if (*name.text == '%')
        return REFUSE_STATEMENT(f->t, "a call through a pointer");
    if (take_mark(lexer, ',') && !(take_mark(lexer, '(') && take_call_arguments(f, &arguments)))
        return false;
    const Function *function = module_function(f->t->program->module, name);
    return function ? inline_call(f, function, &arguments, guard)
                    : call_builtin(f, name, &arguments, guard);
}

static bool translate_operation(Frame *f, const Form *form, Instruction in) {
    Argument arguments[MOST_ARGUMENTS];
    int count = 0;
    switch (form->family->action) {
    case DO_CALL:
        return translate_call(f, in.guard);
    case DO_BRANCH:
        add_branch(f, in.guard, lexer_take(&f->lexer));
        return true;
    case DO_RETURN:
        if (f->caller)
            add_branch(f, in.guard, END_LABEL);
        else
            add_instruction(f->t, (Instruction){.action = DO_EXIT, .guard = in.guard});
        return true;
    default:
        if (!take_arguments(f->t, &f->lexer, arguments, &count) ||
            !bind_operands(f->t, form, arguments, count, &in))
            return false;
        add_instruction(f->t, in);
        return true;
    }
}

/* What cannot be translated becomes an instruction that refuses, if it is ever reached. */
static void translate_instruction(Frame *f) {
    Translation *t = f->t;
    Lexer *lexer = &f->lexer;
    Instruction in = {0};
    Term guard = {0};
    t->problem.text[0] = '\0';
    bool has_sound_guard =
        !take_mark(lexer, '@') || (take_term(t, lexer, &guard) && guard.in_register.bits == 1);
    if (has_sound_guard)
        in.guard = guard.in_register;
    Token first = lexer->next;
    Token last = first;
    while (lexer->next.kind == (in.spelling.key ? TOKEN_MODIFIER : TOKEN_NAME)) {
        last = lexer_take(lexer);
        spelling_add(&in.spelling, last.text, last.length);
    }
    if (token_is(first, "bar")) /* which is short for barrier.aligned */
        in.spelling.modifiers |= IS_ALIGNED;
    const Form *form = form_table_find(t->forms, in.spelling.key);
    if (!form || !has_sound_guard || !translate_operation(f, form, in)) {
        (void)REFUSE_STATEMENT(t, "the instruction %.*s%s",
                               (int)(last.text + last.length - first.text), first.text,
                               form ? " with these operands" : "");
        add_instruction(t, (Instruction){.action = DO_REFUSE,
                                         .guard = in.guard,
                                         .refusal = pool_text(t->pool, t->problem.text)});
    }
    skip_statement(lexer);
}

/* A name that is left undeclared is refused where it is used. */
static void translate_directive(Frame *f) {
    Lexer *lexer = &f->lexer;
    if (take_modifier(lexer, "loc")) {
        take_place(f->t, lexer, f->first_place, f->call_place);
        return;
    }
    Declaration d;
    bool has_more = take_declaration_start(lexer, &d);
    while (has_more && take_declared_name(lexer, &d) && declare(f->t, &d))
        has_more = take_mark(lexer, ',');
    skip_statement(lexer);
}

static void translate_statement(Frame *f) {
    Lexer ahead = f->lexer;
    Token first = lexer_take(&ahead);
    if (first.kind == TOKEN_NAME && take_mark(&ahead, ':')) {
        note_label(f->t, &f->labels, first);
        f->lexer = ahead;
    } else if (first.kind == TOKEN_MODIFIER) {
        translate_directive(f);
    } else if (take_mark(&f->lexer, '{')) {
        translate_block(f);
    } else if (!take_mark(&f->lexer, ';')) {
        translate_instruction(f);
    }
}

/* Up to the closing brace, which it takes. */
static void translate_block(Frame *f) {
    Translation *t = f->t;
    Scope scope = t->scope;
    Labels before = f->labels;
    if (++f->depth > DEEPEST)
        (void)REFUSE_KERNEL(t, "calls that nest so deeply");
    while (!translation_has_failed(t) && !take_mark(&f->lexer, '}')) {
        if (f->lexer.next.kind == TOKEN_END)
            (void)REFUSE_KERNEL(t, "a function with no end");
        if (++*f->statements > MOST_STATEMENTS)
            (void)REFUSE_KERNEL(t, "room for so long a kernel");
        translate_statement(f);
    }
    f->depth--;
    resolve_branches(t, &f->labels, &before);
    t->scope = scope;
}

void translate_kernel_body(Translation *t, const Function *kernel, Lexer lexer) {
    int64_t statements = 0;
    Frame frame = {t, NULL, kernel, lexer, .call_place = NO_PLACE, .statements = &statements};
    translate_function(&frame);
    add_instruction(t, (Instruction){.action = DO_EXIT});
}
