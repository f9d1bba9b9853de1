#include "emulator/ptx/lexer.h"

#include <stdlib.h>

#include "base/simd.h"

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_in_name(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || c == '$';
}

static const char *past_blanks(const char *at) {
    for (;;) {
        while (*at && (unsigned char)*at <= ' ')
            at++;
        if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
            return at;
        if (at[1] == '/') {
            at = strchrnul(at, '\n');
            continue;
        }
        const char *end = strstr(at + 2, "*/");
        at = end ? end + 2 : strchr(at, '\0');
    }
}

/* A modifier may have parts, as in L2::128B. */
static const char *end_of_word(const char *at, bool has_parts) {
    for (;;) {
        if (is_in_name(*at))
            at++;
        else if (has_parts && at[0] == ':' && at[1] == ':')
            at += 2;
        else
            return at;
    }
}

static const char *end_of_number(const char *start) {
    const char *at = end_of_word(start, false);
    if (*at != '.')
        return at;
    at = end_of_word(at + 1, false);
    bool has_signed_exponent = (at[-1] | 0x20) == 'e' && (*at == '-' || *at == '+');
    return has_signed_exponent ? end_of_word(at + 1, false) : at;
}

static Token token_at(const char *text) {
    const char *start = past_blanks(text);
    const char *end = start + 1;
    TokenKind kind = TOKEN_MARK;
    if (!*start) {
        kind = TOKEN_END;
        end = start;
    } else if (is_digit(*start)) {
        kind = TOKEN_NUMBER;
        end = end_of_number(start);
    } else if (is_in_name(*start) || *start == '%') {
        kind = TOKEN_NAME;
        end = end_of_word(end, false);
    } else if (*start == '.' && is_in_name(start[1])) {
        kind = TOKEN_MODIFIER;
        end = end_of_word(++start, true);
    } else if (*start == '"' && strchr(end, '"')) {
        kind = TOKEN_STRING;
        end = strchr(end, '"') + 1;
    }
    return (Token){start, (int)(end - start), kind};
}

Lexer lexer_at(const char *text) {
    return (Lexer){token_at(text)};
}

Token lexer_take(Lexer *lexer) {
    Token token = lexer->next;
    lexer->next = token_at(token.text + token.length);
    return token;
}

bool take_mark(Lexer *lexer, char mark) {
    if (!is_mark(lexer->next, mark))
        return false;
    lexer_take(lexer);
    return true;
}

bool take_modifier(Lexer *lexer, const char *word) {
    if (lexer->next.kind != TOKEN_MODIFIER || !token_is(lexer->next, word))
        return false;
    lexer_take(lexer);
    return true;
}

/* Most of a module is the bodies of other kernels, so this looks only where it must. */
void skip_group(Lexer *lexer, char open, char close) {
    const char stops[] = {open, close, '/', '"', '\0'};
    for (int depth = 1; depth > 0 && lexer->next.kind != TOKEN_END;) {
        Token token = lexer->next;
        depth += is_mark(token, open) - is_mark(token, close);
        const char *rest = token.text + token.length;
        lexer->next = token_at(depth ? rest + strcspn(rest, stops) : rest);
    }
}

void skip_statement(Lexer *lexer) {
    while (lexer->next.kind != TOKEN_END && !take_mark(lexer, ';'))
        lexer_take(lexer);
}

bool token_is(Token token, const char *text) {
    return strncmp(token.text, text, (size_t)token.length) == 0 && !text[token.length];
}

bool tokens_are_equal(Token a, Token b) {
    return a.length == b.length && memcmp(a.text, b.text, (size_t)a.length) == 0;
}

/* 0f and 0d start the bits of an f32 and an f64, in hexadecimal. */
static bool read_literal(Token token, Literal *literal) {
    char *end = NULL;
    int prefix = token.length > 2 && token.text[0] == '0' ? token.text[1] | 0x20 : 0;
    if (prefix == 'f' || prefix == 'd')
        *literal = (Literal){prefix == 'f' ? F32_LITERAL : F64_LITERAL,
                             strtoull(token.text + 2, &end, 16)};
    else if (prefix == 'b')
        *literal = (Literal){WHOLE_LITERAL, strtoull(token.text + 2, &end, 2)};
    else if (memchr(token.text, '.', (size_t)token.length))
        *literal = (Literal){F64_LITERAL, bits_of(strtod(token.text, &end))};
    else
        *literal = (Literal){WHOLE_LITERAL, strtoull(token.text, &end, 0)};
    return end + (*end == 'U') == token.text + token.length;
}

bool take_literal(Lexer *lexer, Literal *literal) {
    bool is_negative = take_mark(lexer, '-');
    if (lexer->next.kind != TOKEN_NUMBER || !read_literal(lexer_take(lexer), literal))
        return false;
    if (is_negative && literal->kind == WHOLE_LITERAL)
        literal->bits = -literal->bits;
    else if (is_negative)
        literal->bits ^= UINT64_C(1) << (literal->kind == F32_LITERAL ? 31 : 63);
    return true;
}

bool take_count(Lexer *lexer, int64_t most, int64_t *count) {
    Literal literal;
    if (!take_literal(lexer, &literal) || literal.kind != WHOLE_LITERAL ||
        literal.bits > (uint64_t)most)
        return false;
    *count = (int64_t)literal.bits;
    return true;
}
