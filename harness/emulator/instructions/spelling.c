#include "emulator/instructions/spelling.h"

#include <string.h>

#include "base/hash.h"

typedef struct {
    const char *word;
    uint32_t modifiers;
    const char *counts_as; /* in the key: NULL for itself, and "" for nothing */
} Word;

/* clang-format off */
static const Word WORDS[] = {
    {"rz", .modifiers = TOWARD_ZERO}, {"rm", .modifiers = DOWNWARD}, {"rp", .modifiers = UPWARD},
    {"rni", .modifiers = TO_WHOLE}, {"rzi", .modifiers = TO_WHOLE | TOWARD_ZERO},
    {"rmi", .modifiers = TO_WHOLE | DOWNWARD}, {"rpi", .modifiers = TO_WHOLE | UPWARD},
    {"ftz", .modifiers = FLUSHES}, {"sat", .modifiers = SATURATES},
    {"satfinite", .modifiers = STAYS_FINITE}, {"relu", .modifiers = CLAMPS_AT_ZERO},
    {"NaN", .modifiers = NAN_WINS},

    {"eq", .modifiers = IF_EQUAL}, {"ne", .modifiers = IF_LESS | IF_GREATER},
    {"lt", .modifiers = IF_LESS}, {"le", .modifiers = IF_LESS | IF_EQUAL},
    {"gt", .modifiers = IF_GREATER}, {"ge", .modifiers = IF_GREATER | IF_EQUAL},
    {"lo", .modifiers = IF_LESS}, {"ls", .modifiers = IF_LESS | IF_EQUAL},
    {"hi", .modifiers = IF_GREATER}, {"hs", .modifiers = IF_GREATER | IF_EQUAL},
    {"equ", .modifiers = IF_UNORDERED | IF_EQUAL},
    {"neu", .modifiers = IF_UNORDERED | IF_LESS | IF_GREATER},
    {"ltu", .modifiers = IF_UNORDERED | IF_LESS},
    {"leu", .modifiers = IF_UNORDERED | IF_LESS | IF_EQUAL},
    {"gtu", .modifiers = IF_UNORDERED | IF_GREATER},
    {"geu", .modifiers = IF_UNORDERED | IF_GREATER | IF_EQUAL},
    {"num", .modifiers = IF_LESS | IF_EQUAL | IF_GREATER}, {"nan", .modifiers = IF_UNORDERED},
    {"and", .modifiers = WITH_AND}, {"or", .modifiers = WITH_OR}, {"xor", .modifiers = WITH_XOR},

    {"l", .modifiers = SHIFTS_LEFT}, {"clamp", .modifiers = CLAMPS_SHIFT},
    {"shiftamt", .modifiers = GIVES_SHIFT}, {"aligned", .modifiers = IS_ALIGNED},

    {"v2", .modifiers = VECTOR_OF_2}, {"v4", .modifiers = VECTOR_OF_4},
    {"global", .modifiers = IN_GLOBAL}, {"local", .modifiers = IN_LOCAL},
    {"shared", .modifiers = IN_SHARED}, {"shared::cta", IN_SHARED, "shared"},
    {"param::entry", 0, "param"}, {"param::func", 0, "param"},

    {"volatile", IS_VOLATILE, ""}, {"weak", 0, ""}, {"relaxed", IS_RELAXED, ""},
    {"acquire", IS_RELAXED, ""}, {"release", IS_RELAXED | RELEASES, ""},
    {"acq_rel", IS_RELAXED | RELEASES, ""}, {"sc", 0, ""},
    {"cta", BLOCK_SCOPE, ""}, {"gpu", 0, ""}, {"gl", 0, ""}, {"sys", 0, ""},

    {"nc", 0, ""}, {"ca", 0, ""}, {"cg", 0, ""}, {"cs", 0, ""}, {"lu", 0, ""}, {"cv", 0, ""},
    {"wb", 0, ""}, {"wt", 0, ""}, {"L2::64B", 0, ""}, {"L2::128B", 0, ""}, {"L2::256B", 0, ""},
    {"L1::evict_normal", 0, ""}, {"L1::evict_first", 0, ""}, {"L1::evict_last", 0, ""},
    {"L1::evict_unchanged", 0, ""}, {"L1::no_allocate", 0, ""},
};
/* clang-format on */

static const Word *find_word(const char *text, int length) {
    for (const Word *word = WORDS; word < WORDS + COUNT_OF(WORDS); word++)
        if (*text == *word->word && strncmp(text, word->word, (size_t)length) == 0 &&
            !word->word[length])
            return word;
    return NULL;
}

/* The key is a sum, so that order does not count. The opcode and each type get a seed for their
 * place, as theirs does. */
void spelling_add(Spelling *spelling, const char *word, int length) {
    enum { MODIFIER_SEED = TYPE_COUNT, OPCODE_SEED };
    if (!spelling->key) {
        spelling->key = hash_bytes(OPCODE_SEED, word, (size_t)length);
        return;
    }
    Type type = type_named(word, length);
    if (type) {
        spelling->key += hash_mix(hash_mix(0, spelling->source_type), type);
        spelling->type = spelling->type ? spelling->type : type;
        spelling->source_type = type;
        return;
    }
    const Word *known = find_word(word, length);
    spelling->modifiers |= known ? known->modifiers : 0;
    if (!known || !known->counts_as)
        spelling->key += hash_bytes(MODIFIER_SEED, word, (size_t)length);
    else if (*known->counts_as)
        spelling->key += hash_bytes(MODIFIER_SEED, known->counts_as, strlen(known->counts_as));
}

Spelling spelling_of(const char *form) {
    Spelling spelling = {0};
    for (const char *word = form;; word++) {
        int length = (int)strcspn(word, ".");
        spelling_add(&spelling, word, length);
        word += length;
        if (!*word)
            return spelling;
    }
}
