#include "emulator/ptx/variables.h"

#include <ctype.h>
#include <string.h>

/* How far variables may lead to others by their initializers. */
enum { DEEPEST = 16 };

static uint64_t address_at_depth(const Module *module, Variable *variable, AddressSpace *space,
                                 int depth);

/* A number, or the address of a variable. That of a function is null: it cannot be called. */
static bool take_value(const Module *module, Lexer *lexer, AddressSpace *space, int depth,
                       uint64_t *value) {
    Literal literal = {0};
    if (lexer->next.kind != TOKEN_NAME) {
        bool is_read = take_literal(lexer, &literal);
        *value = literal.bits;
        return is_read;
    }
    Token name = lexer_take(lexer);
    if (token_is(name, "generic") && take_mark(lexer, '(')) {
        name = lexer_take(lexer);
        take_mark(lexer, ')');
    }
    Variable *other = module_variable(module, name);
    *value = other ? address_at_depth(module, other, space, depth + 1) : 0;
    if (take_mark(lexer, '+') && take_literal(lexer, &literal))
        *value += literal.bits;
    return !other || *value;
}

static bool initialize(const Module *module, const Declaration *d, char *data, AddressSpace *space,
                       int depth) {
    Lexer lexer = d->initializer;
    int64_t size = (TYPES[d->type].bits + 7) / 8;
    for (int64_t at = 0; at < d->bytes; at += size) {
        while (take_mark(&lexer, '{') || take_mark(&lexer, '}') || take_mark(&lexer, ',')) {
        }
        if (is_mark(lexer.next, ';')) /* the rest are zeros */
            return true;
        uint64_t value = 0;
        if (!take_value(module, &lexer, space, depth, &value))
            return false;
        memcpy(data + at, &value, (size_t)size);
    }
    return true;
}

static uint64_t address_at_depth(const Module *module, Variable *variable, AddressSpace *space,
                                 int depth) {
    const Declaration *d = &variable->declaration;
    if (variable->address || depth > DEEPEST)
        return variable->address;
    const Allocation *added = space_allocate(space, (size_t)d->bytes, variable_name(d->name).text);
    if (!added)
        return 0;
    char *data = memset(added->data, 0, added->bytes);
    uint64_t start = variable->address = added->start;
    if (d->has_initializer && !initialize(module, d, data, space, depth)) {
        space_release(space, start);
        variable->address = 0;
    }
    return variable->address;
}

uint64_t variable_address(const Module *module, Variable *variable, AddressSpace *space) {
    return address_at_depth(module, variable, space, 0);
}

/* A mangled name gives each part after its length, and the variable's own comes last. */
Text variable_name(Token mangled) {
    const char *name = mangled.text;
    int end = mangled.length;
    if (end < 2 || strncmp(name, "_Z", 2) != 0)
        return short_text("%.*s", end, name);
    if (end > 2 && name[end - 2] == '_' && isdigit((unsigned char)name[end - 1]))
        end -= 2; /* which of several with that name it is */
    for (int last = end; last >= end - (name[end - 1] == 'E'); last--)
        for (int length = 1; length < MIN(last - 2, 100); length++) {
            Text digits = short_text("%d", length);
            size_t count = strlen(digits.text);
            const char *start = name + last - length;
            if (!isdigit((unsigned char)*start) && strncmp(start - count, digits.text, count) == 0)
                return short_text("%.*s", length, start);
        }
    return short_text("%.*s", mangled.length, name);
}
