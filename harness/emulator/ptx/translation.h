/* What the steps that turn a kernel's text into a Program share. */
#pragma once

#include "emulator/memory/address_space.h"
#include "emulator/ptx/program.h"

/* A name that is in scope. It stands for registers, or else for an address. */
typedef struct {
    Token name;
    int64_t numbered; /* as in a Declaration */
    Operand first_register;
    uint64_t address;
    bool is_parameter; /* a scalar one of a call is kept in a register */
} Symbol;

/* What a pair of braces, or an inlined call, gives back when it ends. */
typedef struct {
    int64_t symbol_count, local_bytes;
    int64_t bank_bytes[BANK_COUNT];
} Scope;

typedef struct {
    Program *program;
    const FormTable *forms;
    AddressSpace *space;
    Pool *pool;    /* the program's */
    Pool *scratch; /* for the time of the translation */
    Scope scope;
    Symbol *symbols;
    int64_t first_visible; /* the earlier symbols are a caller's */
    int64_t symbol_capacity, code_capacity, place_capacity, constant_capacity;
    int place;
    Text problem;    /* with the statement at hand, or empty */
    Text impossible; /* with the whole kernel, or empty */
} Translation;

/* Each keeps the first reason, and is false. */
#define REFUSE_STATEMENT(t, ...)                                                                   \
    (*(t)->problem.text ? (void)0 : (void)SET_TEXT((t)->problem.text, __VA_ARGS__), false)
#define REFUSE_KERNEL(t, ...)                                                                      \
    (*(t)->impossible.text ? (void)0 : (void)SET_TEXT((t)->impossible.text, __VA_ARGS__), false)

static inline bool translation_has_failed(const Translation *t) {
    return *t->impossible.text || t->pool->exhausted || t->scratch->exhausted;
}
