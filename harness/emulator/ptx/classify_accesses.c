#include "emulator/ptx/classify_accesses.h"

#include "emulator/instructions/memory_and_control.h"

/* In instructions: a loop that waits for a flag is shorter, and so is the way from a load to the
 * atomic that it prepares. */
enum { NEARBY = 48 };

/* How far the use of an atomic's result is looked for. */
enum { FARTHEST_USE = 1 << 10 };

static bool is_access(const Instruction *in) {
    return in->action == DO_LOAD || in->action == DO_STORE || in->action == DO_ATOMIC;
}

static Strength declared_strength(const Instruction *in) {
    uint32_t modifiers = in->spelling.modifiers;
    if (in->action == DO_ATOMIC || (modifiers & IS_RELAXED))
        return modifiers & BLOCK_SCOPE ? BLOCK_ATOMIC_ACCESS : ATOMIC_ACCESS;
    return modifiers & IS_VOLATILE ? VOLATILE_ACCESS : PLAIN_ACCESS;
}

static bool is_among(Operand operand, const Operand *operands, int count) {
    for (int i = 0; i < count; i++)
        if (operands_are_same(operand, operands[i]))
            return true;
    return false;
}

static bool result_is_used(const Program *p, int64_t at) {
    Operand result = p->code[at].results[0];
    for (int64_t i = MAX(at - FARTHEST_USE, 0); i < MIN(at + FARTHEST_USE, p->length); i++)
        if (is_among(result, p->code[i].sources, p->code[i].source_count))
            return true;
    return false;
}

static bool is_volatile_load(const Instruction *in) {
    return in->action == DO_LOAD && (in->spelling.modifiers & IS_VOLATILE);
}

/* Whether a loop does nothing with memory but read one place again and again. */
static bool only_waits(const Program *p, int64_t first, int64_t last, Operand address) {
    for (int64_t i = first; i <= last; i++) {
        const Instruction *in = &p->code[i];
        if (is_among(address, in->results, in->result_count) || in->action == DO_STORE ||
            (is_access(in) && declared_strength(in) == PLAIN_ACCESS))
            return false;
    }
    return true;
}

/* A volatile load that waits is meant to meet another thread's store. The compiler may have put a
 * copy of it before the loop. */
static void mark_waiting_loads(Program *p, int64_t first, int64_t last) {
    for (int64_t at = first; at <= last; at++) {
        Address address = p->code[at].addresses[0];
        if (!is_volatile_load(&p->code[at]) || !only_waits(p, first, last, address.base))
            continue;
        for (int64_t i = MAX(first - NEARBY, 0); i <= at; i++) {
            const Address *other = &p->code[i].addresses[0];
            bool has_same_base = operands_are_same(other->base, address.base) ||
                                 (!other->base.bits && !address.base.bits);
            if (is_volatile_load(&p->code[i]) && has_same_base && other->offset == address.offset)
                p->code[i].strength = ATOMIC_ACCESS;
        }
    }
}

/* A loop round atomicCAS starts from a plain load, and atomicMax is often spared by one. Either may
 * read a stale value, and the atomic puts that right. */
static void mark_first_guesses(Program *p, int64_t atomic) {
    for (int64_t i = MAX(atomic - NEARBY, 0); i < atomic; i++)
        if (p->code[i].action == DO_LOAD && p->code[i].strength == PLAIN_ACCESS)
            p->code[i].strength = VOLATILE_ACCESS;
}

void classify_accesses(Program *p) {
    for (int64_t at = 0; at < p->length; at++) {
        Instruction *in = &p->code[at];
        if (in->action == DO_BRANCH && in->target <= at && at - in->target < NEARBY)
            mark_waiting_loads(p, in->target, at);
        if (!is_access(in))
            continue;
        in->strength = declared_strength(in);
        in->is_poll = in->strength != PLAIN_ACCESS && result_is_used(p, at);
        p->has_polls |= in->is_poll && !(in->spelling.modifiers & IN_SHARED);
        if (is_volatile_load(in) && type_is_floating(in->spelling.type)) /* data, and no flag */
            in->strength = PLAIN_ACCESS;
        if (is_retried_or_tested_atomic(in->family))
            mark_first_guesses(p, at);
    }
}
