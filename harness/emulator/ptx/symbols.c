#include "emulator/ptx/symbols.h"

#include <string.h>

#include "emulator/ptx/variables.h"

/* For a warp and for a thread. Both are many times what a GPU holds without spilling. */
enum { MOST_BANK_BYTES = 8 << 20, MOST_LOCAL_BYTES = 128 << 10 };

/* Every constant has room for the widest value. */
enum { CONSTANT_BYTES = LANES * sizeof(uint64_t) };

static int64_t register_bytes(int bits) {
    return bits == 1 ? (int64_t)sizeof(LaneSet) : LANES * (bits > 32 ? 8 : 4);
}

bool add_symbol(Translation *t, Symbol symbol) {
    Symbol *grown = pool_grow(t->scratch, t->symbols, t->scope.symbol_count, &t->symbol_capacity,
                              sizeof *grown);
    if (!grown)
        return false;
    t->symbols = grown;
    t->symbols[t->scope.symbol_count++] = symbol;
    return true;
}

static bool take_registers(Translation *t, const Declaration *d, Symbol *symbol) {
    int bits = TYPES[d->type].bits;
    Bank bank = bits > 32 ? WIDE_REGISTERS : NARROW_REGISTERS;
    if (bits == 1)
        bank = PREDICATES;
    int64_t *used = &t->scope.bank_bytes[bank];
    symbol->first_register = (Operand){(uint32_t)*used, (uint8_t)bank, .bits = (uint8_t)bits};
    symbol->numbered = d->numbered;
    *used += register_bytes(bits) * MAX(d->numbered, 1);
    t->program->bank_bytes[bank] = MAX(t->program->bank_bytes[bank], *used);
    return *used <= MOST_BANK_BYTES || REFUSE_KERNEL(t, "room for so many registers");
}

static bool take_local_memory(Translation *t, const Declaration *d, Symbol *symbol) {
    int64_t start = (t->scope.local_bytes + d->alignment - 1) / d->alignment * d->alignment;
    symbol->address = LOCAL_WINDOW + (uint64_t)start;
    t->scope.local_bytes = start + d->bytes;
    t->program->local_bytes = MAX(t->program->local_bytes, t->scope.local_bytes);
    return t->scope.local_bytes <= MOST_LOCAL_BYTES ||
           REFUSE_KERNEL(t, "room for so much local memory");
}

/* A function that is inlined twice still has one of each shared variable. */
static bool take_shared_slot(Translation *t, const Declaration *d, Symbol *symbol) {
    Program *p = t->program;
    int slot = d->bytes ? FIRST_STATIC_SLOT : DYNAMIC_SHARED_SLOT;
    while (d->bytes && slot < p->shared_slots && p->shared[slot].name.text != d->name.text)
        slot++;
    if (slot == SHARED_SLOT_COUNT || d->bytes > SHARED_SLOT_BYTES / 4)
        return REFUSE_KERNEL(t, "room for so much shared memory");
    if (slot == p->shared_slots) {
        p->shared_slots++;
        p->static_shared_bytes += d->bytes;
    }
    p->shared[slot] = (SharedVariable){d->name, d->bytes};
    symbol->address = shared_slot_address(slot);
    return true;
}

bool declare(Translation *t, const Declaration *d) {
    Symbol symbol = {d->name, .is_parameter = d->space == SPACE_PARAMETER};
    bool is_placed = false;
    if (d->space == SPACE_SHARED)
        is_placed = take_shared_slot(t, d, &symbol);
    else if (d->space == SPACE_LOCAL || (d->space == SPACE_PARAMETER && d->is_array))
        is_placed = take_local_memory(t, d, &symbol);
    else if (d->space <= SPACE_PARAMETER && !d->is_array)
        is_placed = take_registers(t, d, &symbol);
    return is_placed && add_symbol(t, symbol);
}

/* The number that follows the symbol's name in `name`, or -1. */
static int64_t number_in(const Symbol *symbol, Token name) {
    enum { MOST_DIGITS = 7 };
    int stem = symbol->name.length;
    if (name.length <= stem || name.length > stem + MOST_DIGITS ||
        memcmp(name.text, symbol->name.text, (size_t)stem) != 0)
        return -1;
    int64_t number = 0;
    for (int at = stem; at < name.length; at++) {
        if (name.text[at] < '0' || name.text[at] > '9')
            return -1;
        number = 10 * number + (name.text[at] - '0');
    }
    return number < symbol->numbered ? number : -1;
}

/* A block has this much beside its own. Cooperative groups keep their tiles' barriers there. */
static bool find_reserved_memory(Translation *t, Symbol *symbol) {
    static const char NAME[] = "reserved";
    enum { RESERVED_BYTES = 1 << 10 };
    int64_t own_bytes = t->program->static_shared_bytes;
    bool is_placed = take_shared_slot(
        t, &(Declaration){.name = {NAME, sizeof NAME - 1, TOKEN_NAME}, .bytes = RESERVED_BYTES},
        symbol);
    t->program->static_shared_bytes = own_bytes;
    return is_placed;
}

static bool find_variable(Translation *t, Token name, Symbol *symbol) {
    Variable *variable = module_variable(t->program->module, name);
    *symbol = (Symbol){.name = name};
    if (!variable)
        return token_is(name, "%reserved_smem_offset_1") && find_reserved_memory(t, symbol);
    if (variable->declaration.space == SPACE_SHARED)
        return take_shared_slot(t, &variable->declaration, symbol);
    symbol->address = variable_address(t->program->module, variable, t->space);
    return symbol->address != 0;
}

bool find_symbol(Translation *t, Token name, Symbol *symbol) {
    for (int64_t i = t->scope.symbol_count - 1; i >= t->first_visible; i--) {
        const Symbol *known = &t->symbols[i];
        int64_t number = known->numbered ? number_in(known, name) : 0;
        if (number < 0 || (!known->numbered && !tokens_are_equal(known->name, name)))
            continue;
        *symbol = *known;
        Operand *meant = &symbol->first_register;
        meant->offset += (uint32_t)(number * register_bytes(meant->bits));
        return true;
    }
    return find_variable(t, name, symbol);
}

Operand constant_operand(Translation *t, uint64_t value, int bits) {
    /* Two lanes of a narrow constant make one word, and a predicate is a word of all its lanes. */
    uint64_t word = value & low_bits(bits);
    if (bits == 1)
        word = value ? UINT64_MAX : 0;
    else if (bits <= 32)
        word |= word << 32;
    Program *p = t->program;
    int64_t at = 0;
    while (at < p->bank_bytes[CONSTANTS] && memcmp(p->constants + at, &word, sizeof word) != 0)
        at += CONSTANT_BYTES;
    if (at == p->bank_bytes[CONSTANTS]) {
        char *grown = pool_grow(t->pool, p->constants, at / CONSTANT_BYTES, &t->constant_capacity,
                                CONSTANT_BYTES);
        if (!grown || (at >= MOST_BANK_BYTES && !REFUSE_KERNEL(t, "room for so many constants")))
            return (Operand){0};
        p->constants = grown;
        p->bank_bytes[CONSTANTS] += CONSTANT_BYTES;
        for (int lane = 0; lane < LANES; lane++)
            memcpy(grown + at + lane * sizeof word, &word, sizeof word);
    }
    return (Operand){(uint32_t)at, CONSTANTS, .bits = (uint8_t)bits};
}
