/* Cuts PTX into tokens. A lexer is a position, and may be copied to come back to it. */
#pragma once

#include "base/text.h"

typedef enum {
    TOKEN_END,
    TOKEN_NAME,     /* ld, %r5, $L__BB0_2 */
    TOKEN_MODIFIER, /* .global, whose text leaves out the dot */
    TOKEN_NUMBER,
    TOKEN_STRING, /* with its quotes */
    TOKEN_MARK    /* any other one character */
} TokenKind;

typedef struct {
    const char *text;
    int length;
    TokenKind kind;
} Token;

typedef struct {
    Token next;
} Lexer;

/* The text ends with a NUL, and outlasts every token. */
Lexer lexer_at(const char *text);
Token lexer_take(Lexer *lexer);

/* Each takes the next token if it is this one. */
bool take_mark(Lexer *lexer, char mark);
bool take_modifier(Lexer *lexer, const char *word);

/* Takes all up to the `close` that matches an `open` which has just been taken. */
void skip_group(Lexer *lexer, char open, char close);

/* Takes all up to the next semicolon, and that. */
void skip_statement(Lexer *lexer);

static inline bool is_mark(Token token, char mark) {
    return token.kind == TOKEN_MARK && *token.text == mark;
}

bool token_is(Token token, const char *text);
bool tokens_are_equal(Token a, Token b);

typedef struct {
    enum { WHOLE_LITERAL, F32_LITERAL, F64_LITERAL } kind;
    uint64_t bits;
} Literal;

/* A number, with its sign. */
bool take_literal(Lexer *lexer, Literal *literal);

/* A whole number from 0 to `most`. */
bool take_count(Lexer *lexer, int64_t most, int64_t *count);
