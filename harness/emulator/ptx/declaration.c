#include "emulator/ptx/declaration.h"

/* These are far past what nvcc emits, and keep sums of sizes from overflowing. */
enum { MOST_BYTES = 1 << 30, MOST_NUMBERED = 1 << 20, MOST_ALIGNMENT = 1 << 12 };

StateSpace space_named(Token token) {
    static const char *const NAMES[] = {
        [SPACE_REGISTER] = "reg",  [SPACE_PARAMETER] = "param", [SPACE_LOCAL] = "local",
        [SPACE_SHARED] = "shared", [SPACE_GLOBAL] = "global",   [SPACE_CONSTANT] = "const"};
    for (StateSpace space = SPACE_REGISTER; space <= SPACE_CONSTANT; space++)
        if (token.kind == TOKEN_MODIFIER && token_is(token, NAMES[space]))
            return space;
    return NO_SPACE;
}

bool take_declaration_start(Lexer *lexer, Declaration *d) {
    *d = (Declaration){.space = space_named(lexer_take(lexer)), .alignment = 1};
    bool is_about_target = false; /* what follows .ptr tells of the memory that is pointed to */
    while (lexer->next.kind == TOKEN_MODIFIER) {
        Token word = lexer_take(lexer);
        int64_t alignment = 0;
        if (token_is(word, "align") && take_count(lexer, MOST_ALIGNMENT, &alignment))
            d->alignment = is_about_target ? d->alignment : MAX(alignment, 1);
        else if (token_is(word, "attribute") && take_mark(lexer, '('))
            skip_group(lexer, '(', ')');
        else if (token_is(word, "ptr"))
            is_about_target = true;
        else if (type_named(word.text, word.length))
            d->type = type_named(word.text, word.length);
        else if (!is_about_target)
            return false;
    }
    d->alignment = MAX(d->alignment, TYPES[d->type].bits / 8);
    return d->space && d->type;
}

static void skip_initializer(Lexer *lexer) {
    if (take_mark(lexer, '{'))
        skip_group(lexer, '{', '}');
    while (lexer->next.kind != TOKEN_END && !is_mark(lexer->next, ';') &&
           !is_mark(lexer->next, ','))
        lexer_take(lexer);
}

bool take_declared_name(Lexer *lexer, Declaration *d) {
    if (lexer->next.kind != TOKEN_NAME)
        return false;
    d->name = lexer_take(lexer);
    d->numbered = 0;
    d->bytes = (TYPES[d->type].bits + 7) / 8;
    d->is_array = is_mark(lexer->next, '[');
    if (take_mark(lexer, '<'))
        return take_count(lexer, MOST_NUMBERED, &d->numbered) && take_mark(lexer, '>');
    while (take_mark(lexer, '[')) {
        int64_t length = 0;
        if (!is_mark(lexer->next, ']') && !take_count(lexer, MOST_BYTES, &length))
            return false;
        d->bytes *= length;
        if (!take_mark(lexer, ']') || d->bytes > MOST_BYTES)
            return false;
    }
    d->has_initializer = take_mark(lexer, '=');
    d->initializer = *lexer;
    if (d->has_initializer)
        skip_initializer(lexer);
    return true;
}
