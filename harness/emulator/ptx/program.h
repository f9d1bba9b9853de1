/* A kernel as the emulator runs it: its instructions, with every call inlined. */
#pragma once

#include "emulator/instructions/form_table.h"
#include "emulator/memory/addresses.h"
#include "emulator/ptx/module.h"

/* A warp has one of each. Registers of different widths never share a bank, so that lanes which
 * are in different functions cannot overwrite each other's. */
typedef enum {
    PREDICATES,
    NARROW_REGISTERS,
    WIDE_REGISTERS,
    SPECIAL_REGISTERS,
    CONSTANTS, /* the program's own, which all warps share */
    BANK_COUNT
} Bank;

typedef enum {
    THREAD_X, /* each of these four is followed by its y and z */
    BLOCK_SIZE_X = THREAD_X + 3,
    BLOCK_X = BLOCK_SIZE_X + 3,
    GRID_SIZE_X = BLOCK_X + 3,
    LANE_NUMBER = GRID_SIZE_X + 3,
    WARP_NUMBER,
    OWN_LANE,
    LANES_BELOW,
    LANES_UP_TO,
    LANES_ABOVE,
    LANES_FROM,
    DYNAMIC_SHARED_BYTES,
    SPECIAL_COUNT
} Special;

/* Zero is no operand, which reads as 0 and discards what is written. */
typedef struct {
    uint32_t offset; /* in bytes */
    uint8_t bank, bits;
    bool is_negated;
} Operand;

static inline bool operands_are_same(Operand a, Operand b) {
    return a.bits && b.bits && a.bank == b.bank && a.offset == b.offset;
}

typedef struct {
    Operand base;
    uint64_t offset;
} Address;

/* How an access stands to another thread's that nothing orders it with. */
typedef enum { PLAIN_ACCESS, VOLATILE_ACCESS, ATOMIC_ACCESS, BLOCK_ATOMIC_ACCESS } Strength;

enum { NO_PLACE = -1, MOST_RESULTS = 4 };

typedef struct {
    WarpFunction *for_warp; /* or NULL */
    Operand guard;
    Operand sources[MOST_SOURCES];
    Operand results[MOST_RESULTS]; /* of all but loads and unpacking, the second is a predicate */
    Action action;
    int target; /* of a branch */
    Spelling spelling;
    const FormFamily *family;
    Address addresses[2]; /* only a copy has the second, which is its source */
    int source_count, result_count;
    Strength strength;
    bool is_poll; /* it reads a word that may be a flag of another thread's, and uses the value */
    int place;
    const char *refusal; /* what the emulator lacks, under DO_REFUSE */
} Instruction;

/* A line of source, and the place from which its function was called. */
typedef struct {
    int32_t file, line, column;
    int caller;
} Place;

typedef struct {
    int64_t offset, bytes;
} Parameter;

typedef struct {
    Token name;
    int64_t bytes;
} SharedVariable;

/* A record of an access has room for an instruction's number in so many bits. */
enum { INSTRUCTION_NUMBER_BITS = 19 };

typedef struct {
    const Module *module;
    Instruction *code;
    Place *places;
    Parameter *parameters;
    int64_t length, place_count, parameter_count;
    int64_t bank_bytes[BANK_COUNT];
    char *constants;
    int64_t parameter_bytes, local_bytes, static_shared_bytes;
    SharedVariable shared[SHARED_SLOT_COUNT];
    int shared_slots;     /* in use, with those below FIRST_STATIC_SLOT */
    int64_t most_threads; /* from __launch_bounds__, or 0 */
    bool has_polls;
} Program;
