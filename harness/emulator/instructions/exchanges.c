#include "emulator/instructions/exchanges.h"

#include "emulator/instructions/integers.h"

typedef enum { UP, DOWN, BUTTERFLY, INDEXED } ShuffleMode;

/* `limits` holds the last lane of a segment in its low byte, and in the next the bits of a lane's
 * number that name its segment. A lane whose source is out of range reads itself. */
static inline void shuffle(Exchange *e, LaneSet present, ShuffleMode mode) {
    e->found_source = e->lacked_source = 0;
    FOR_EACH_LANE (lane, present) {
        int own = (int)lane;
        int step = (int)(e->selector[lane] % LANES);
        int segment = (int)((e->limits[lane] >> 8) % LANES);
        int bound = (own & segment) | ((int)(e->limits[lane] % LANES) & ~segment);
        const int sources[] = {[UP] = own - step,
                               [DOWN] = own + step,
                               [BUTTERFLY] = own ^ step,
                               [INDEXED] = (own & segment) | (step & ~segment)};
        bool is_in_range = mode == UP ? sources[mode] >= bound : sources[mode] <= bound;
        unsigned source = (unsigned)(is_in_range ? sources[mode] : own);
        e->result[lane] = e->value[source];
        e->found_source |= (LaneSet)is_in_range << lane;
        e->lacked_source |= (LaneSet)!has_bit(present, source) << lane;
    }
}

static void shuffle_up(const Spelling *s, Exchange *e, LaneSet present) {
    (void)s;
    shuffle(e, present, UP);
}

static void shuffle_down(const Spelling *s, Exchange *e, LaneSet present) {
    (void)s;
    shuffle(e, present, DOWN);
}

static void shuffle_butterfly(const Spelling *s, Exchange *e, LaneSet present) {
    (void)s;
    shuffle(e, present, BUTTERFLY);
}

static void shuffle_indexed(const Spelling *s, Exchange *e, LaneSet present) {
    (void)s;
    shuffle(e, present, INDEXED);
}

static LaneSet lanes_that_hold(const Exchange *e, LaneSet among, uint32_t value) {
    LaneSet found = 0;
    FOR_EACH_LANE (lane, among)
        found |= (LaneSet)(e->value[lane] == value) << lane;
    return found;
}

/* Defines a vote, from an expression of a lane's `voters` and of the `ayes` among them. */
#define VOTE(name, expression)                                                                     \
    static void name(const Spelling *s, Exchange *e, LaneSet present) {                            \
        LaneSet all_ayes = lanes_that_hold(e, present, 1);                                         \
        (void)s;                                                                                   \
        FOR_EACH_LANE (lane, present) {                                                            \
            LaneSet voters = e->members[lane] & present;                                           \
            LaneSet ayes = all_ayes & voters;                                                      \
            e->result[lane] = (expression);                                                        \
        }                                                                                          \
    }

VOTE(vote_all, ayes == voters)
VOTE(vote_any, ayes != 0)
VOTE(vote_alike, ayes == voters || ayes == 0)
VOTE(vote_ballot, ayes)

static void match_any(const Spelling *s, Exchange *e, LaneSet present) {
    (void)s;
    FOR_EACH_LANE (lane, present)
        e->result[lane] = lanes_that_hold(e, e->members[lane] & present, e->value[lane]);
}

#define REDUCTION(name, combine)                                                                   \
    static void name(const Spelling *s, Exchange *e, LaneSet present) {                            \
        FOR_EACH_LANE (lane, present) {                                                            \
            uint64_t total = e->value[lane];                                                       \
            FOR_EACH_LANE (other, e->members[lane] & present & ~(1U << lane))                      \
                total = combine(s, (uint64_t[MOST_SOURCES]){total, e->value[other]});              \
            e->result[lane] = (uint32_t)total;                                                     \
        }                                                                                          \
    }

REDUCTION(reduce_add, integer_add)
REDUCTION(reduce_min, integer_min)
REDUCTION(reduce_max, integer_max)
REDUCTION(reduce_and, bits_and)
REDUCTION(reduce_or, bits_or)
REDUCTION(reduce_xor, bits_xor)

/* The last operand of each is the set of lanes that must meet. */
const FormFamily EXCHANGE_FORMS[] = {
    {"bar.warp.sync", "=u", .action = DO_EXCHANGE},
    {"shfl.sync.up.b32", "T=Tuuu", DO_EXCHANGE, .exchange = shuffle_up},
    {"shfl.sync.down.b32", "T=Tuuu", DO_EXCHANGE, .exchange = shuffle_down},
    {"shfl.sync.bfly.b32", "T=Tuuu", DO_EXCHANGE, .exchange = shuffle_butterfly},
    {"shfl.sync.idx.b32", "T=Tuuu", DO_EXCHANGE, .exchange = shuffle_indexed},
    {"vote.sync.all.pred", "p=pu", DO_EXCHANGE, .exchange = vote_all},
    {"vote.sync.any.pred", "p=pu", DO_EXCHANGE, .exchange = vote_any},
    {"vote.sync.uni.pred", "p=pu", DO_EXCHANGE, .exchange = vote_alike},
    {"vote.sync.ballot.b32", "T=pu", DO_EXCHANGE, .exchange = vote_ballot},
    {"match.any.sync.b32", "u=Tu", DO_EXCHANGE, .exchange = match_any},
    {"redux.sync.add{.u32,.s32}", "T=Tu", DO_EXCHANGE, .exchange = reduce_add},
    {"redux.sync.min{.u32,.s32}", "T=Tu", DO_EXCHANGE, .exchange = reduce_min},
    {"redux.sync.max{.u32,.s32}", "T=Tu", DO_EXCHANGE, .exchange = reduce_max},
    {"redux.sync.and.b32", "T=Tu", DO_EXCHANGE, .exchange = reduce_and},
    {"redux.sync.or.b32", "T=Tu", DO_EXCHANGE, .exchange = reduce_or},
    {"redux.sync.xor.b32", "T=Tu", DO_EXCHANGE, .exchange = reduce_xor},
    {"activemask.b32", "T=", .action = DO_ACTIVE_MASK},
    {0},
};
