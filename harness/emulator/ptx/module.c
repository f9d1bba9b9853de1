#include "emulator/ptx/module.h"

static void read_function(Module *m, Lexer *lexer, Pool *pool) {
    Function function = {.is_kernel = token_is(lexer_take(lexer), "entry"), .header = *lexer};
    while (!take_mark(lexer, '{')) {
        Token token = lexer_take(lexer);
        if (token.kind == TOKEN_END || is_mark(token, ';'))
            return;
        if (is_mark(token, '('))
            skip_group(lexer, '(', ')');
        else if (token.kind == TOKEN_NAME && !function.name.text)
            function.name = token;
        else if (token.kind == TOKEN_MODIFIER && token_is(token, "pragma"))
            skip_statement(lexer);
    }
    skip_group(lexer, '{', '}');
    Function *grown =
        pool_grow(pool, m->functions, m->function_count, &m->function_capacity, sizeof *grown);
    if (!grown)
        return;
    m->functions = grown;
    if (function.name.text)
        m->functions[m->function_count++] = function;
}

static void read_variables(Module *m, Lexer *lexer, Pool *pool) {
    Declaration declaration;
    bool has_more = take_declaration_start(lexer, &declaration);
    for (; has_more && take_declared_name(lexer, &declaration); has_more = take_mark(lexer, ',')) {
        Variable *grown =
            pool_grow(pool, m->variables, m->variable_count, &m->variable_capacity, sizeof *grown);
        if (!grown)
            return;
        m->variables = grown;
        m->variables[m->variable_count++] = (Variable){.declaration = declaration};
    }
    skip_statement(lexer);
}

static void read_file(Module *m, Lexer *lexer, Pool *pool) {
    int64_t number = 0;
    if (!take_count(lexer, INT32_MAX, &number) || lexer->next.kind != TOKEN_STRING)
        return;
    SourceFile *grown = pool_grow(pool, m->files, m->file_count, &m->file_capacity, sizeof *grown);
    if (!grown)
        return;
    m->files = grown;
    m->files[m->file_count++] = (SourceFile){number, lexer_take(lexer)};
}

bool module_read(Module *module, const char *text, Pool *pool) {
    *module = (Module){.text = text};
    Lexer lexer = lexer_at(text);
    while (lexer.next.kind != TOKEN_END && !pool->exhausted) {
        Token next = lexer.next;
        if (next.kind == TOKEN_MODIFIER && (token_is(next, "entry") || token_is(next, "func")))
            read_function(module, &lexer, pool);
        else if (space_named(next) >= SPACE_SHARED)
            read_variables(module, &lexer, pool);
        else if (take_modifier(&lexer, "file"))
            read_file(module, &lexer, pool);
        else if (is_mark(lexer_take(&lexer), '{')) /* a section for debuggers */
            skip_group(&lexer, '{', '}');
    }
    return !pool->exhausted;
}

const Function *module_function(const Module *module, Token name) {
    for (int64_t i = 0; i < module->function_count; i++)
        if (tokens_are_equal(module->functions[i].name, name))
            return &module->functions[i];
    return NULL;
}

Variable *module_variable(const Module *module, Token name) {
    for (int64_t i = 0; i < module->variable_count; i++)
        if (tokens_are_equal(module->variables[i].declaration.name, name))
            return &module->variables[i];
    return NULL;
}

const SourceFile *module_file(const Module *module, int64_t number) {
    for (int64_t i = 0; i < module->file_count; i++)
        if (module->files[i].number == number)
            return &module->files[i];
    return NULL;
}
