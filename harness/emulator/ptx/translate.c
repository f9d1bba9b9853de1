#include "emulator/ptx/translate.h"

#include <string.h>

#include "emulator/ptx/classify_accesses.h"
#include "emulator/ptx/fuse_products.h"
#include "emulator/ptx/symbols.h"
#include "emulator/ptx/translate_body.h"

/* CUDA's own limits. */
enum { MOST_PARAMETER_BYTES = 32764, MOST_THREADS_ON_AN_AXIS = 1024 };

static bool take_parameter(Translation *t, Lexer *lexer, int64_t *capacity) {
    Program *p = t->program;
    Declaration d;
    if (!take_declaration_start(lexer, &d) || !take_declared_name(lexer, &d))
        return REFUSE_KERNEL(t, "a parameter of this kind");
    Parameter *grown =
        pool_grow(t->pool, p->parameters, p->parameter_count, capacity, sizeof *grown);
    if (!grown)
        return false;
    int64_t offset = (p->parameter_bytes + d.alignment - 1) / d.alignment * d.alignment;
    p->parameters = grown;
    p->parameters[p->parameter_count++] = (Parameter){offset, d.bytes};
    p->parameter_bytes = offset + d.bytes;
    if (p->parameter_bytes > MOST_PARAMETER_BYTES)
        return REFUSE_KERNEL(t, "room for so many parameters");
    return add_symbol(t, (Symbol){d.name, .address = PARAMETER_WINDOW + (uint64_t)offset});
}

static int64_t take_threads(Lexer *lexer) {
    int64_t threads = 1;
    int64_t length = 0;
    for (int axis = 0; axis < 3 && take_count(lexer, MOST_THREADS_ON_AN_AXIS, &length); axis++) {
        threads *= length;
        take_mark(lexer, ',');
    }
    return threads;
}

/* Up to the opening brace, which it takes. */
static bool take_header(Translation *t, Lexer *lexer) {
    int64_t capacity = 0;
    while (!take_mark(lexer, '{')) {
        if (lexer->next.kind == TOKEN_END)
            return REFUSE_KERNEL(t, "a kernel with no body");
        if (space_named(lexer->next) == SPACE_PARAMETER) {
            if (!take_parameter(t, lexer, &capacity))
                return false;
        } else if (take_modifier(lexer, "maxntid") || take_modifier(lexer, "reqntid")) {
            t->program->most_threads = take_threads(lexer);
        } else if (take_modifier(lexer, "explicitcluster") ||
                   take_modifier(lexer, "reqnctapercluster")) {
            return REFUSE_KERNEL(t, "clusters");
        } else {
            lexer_take(lexer);
        }
    }
    return true;
}

bool translate(const Module *module, const char *kernel, const FormTable *forms,
               AddressSpace *space, Pool *pool, Program *program, Text *lack) {
    const Function *function =
        module_function(module, (Token){kernel, (int)strlen(kernel), TOKEN_NAME});
    if (!function || !function->is_kernel) {
        *lack = short_text("the PTX of %s", kernel);
        return false;
    }
    *program = (Program){.module = module, .shared_slots = FIRST_STATIC_SLOT};
    program->bank_bytes[SPECIAL_REGISTERS] = SPECIAL_COUNT * LANES * sizeof(uint32_t);
    Pool scratch = {0};
    Translation t = {program, forms, space, pool, &scratch, .place = NO_PLACE};
    Lexer lexer = function->header;
    if (take_header(&t, &lexer))
        translate_kernel_body(&t, function, lexer);
    if (!translation_has_failed(&t))
        fuse_products(program, &scratch);
    bool is_whole = !translation_has_failed(&t);
    pool_free(&scratch);
    *lack = short_text("%s", *t.impossible.text ? t.impossible.text : "the memory for a kernel");
    if (is_whole)
        classify_accesses(program);
    return is_whole;
}
