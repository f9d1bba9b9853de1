#include "emulator/ptx/fuse_products.h"

#include "emulator/instructions/vectorized.h"

/* In instructions. nvcc puts a product shortly before its use. */
enum { FARTHEST_PRODUCT = 64 };

static bool is_bare(const Instruction *in, const char *opcode, Type type) {
    return in->for_warp &&
           in->spelling.key == spelling_of(short_text("%s.%s", opcode, TYPES[type].name).text).key;
}

static bool writes(const Instruction *in, Operand operand) {
    for (int i = 0; i < in->result_count; i++)
        if (operands_are_same(in->results[i], operand))
            return true;
    return false;
}

/* The product that the operand holds at `use`, if the code runs straight from there and its factors
 * are still as they were. */
static const Instruction *product_in(const Program *p, const bool *is_target, int64_t use,
                                     Operand operand) {
    int64_t at = use - 1;
    while (at >= MAX(use - FARTHEST_PRODUCT, 0) && !is_target[at + 1] &&
           !writes(&p->code[at], operand))
        at--;
    if (at < 0 || is_target[at + 1])
        return NULL;
    const Instruction *product = &p->code[at];
    if (!writes(product, operand) || product->guard.bits ||
        !is_bare(product, "mul", p->code[use].spelling.type))
        return NULL;
    for (; at < use; at++)
        if (writes(&p->code[at], product->sources[0]) || writes(&p->code[at], product->sources[1]))
            return NULL;
    return product;
}

static void fuse(Program *p, const bool *is_target, int64_t at) {
    Instruction *in = &p->code[at];
    Type type = in->spelling.type;
    bool subtracts = is_bare(in, "sub", type);
    if (!subtracts && !is_bare(in, "add", type))
        return;
    for (int side = 0; side < 2; side++) {
        const Instruction *product = product_in(p, is_target, at, in->sources[side]);
        if (!product)
            continue;
        Fusion fusion = side == 0 ? PRODUCT_MINUS_C : C_MINUS_PRODUCT;
        in->for_warp =
            (type == TYPE_F32 ? FUSED_F32 : FUSED_F64)[subtracts ? fusion : PRODUCT_PLUS_C];
        in->sources[2] = in->sources[!side];
        in->sources[0] = product->sources[0];
        in->sources[1] = product->sources[1];
        in->source_count = 3;
        return;
    }
}

void fuse_products(Program *p, Pool *scratch) {
    bool *is_target = pool_zeros(scratch, p->length + 1, sizeof *is_target);
    if (!is_target)
        return;
    for (int64_t at = 0; at < p->length; at++)
        if (p->code[at].action == DO_BRANCH)
            is_target[p->code[at].target] = true;
    for (int64_t at = 0; at < p->length; at++)
        if (p->code[at].spelling.type == TYPE_F32 || p->code[at].spelling.type == TYPE_F64)
            fuse(p, is_target, at);
}
