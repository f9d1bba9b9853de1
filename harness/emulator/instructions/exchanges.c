#include "emulator/instructions/exchanges.h"

#include "base/simd.h"
#include "emulator/instructions/integers.h"
#include "emulator/instructions/vectorized.h"

/* `limits` holds the last lane of a segment in its low byte, and in the next the bits of a lane's
 * number that name its segment. A lane whose source is out of range reads itself. */
#define SHUFFLE(name, wanted_lane, comparison)                                                     \
    VECTORIZED static void name(const Spelling *s, Exchange *e, LaneSet present) {                 \
        int sources[LANES];                                                                        \
        LaneSet found = 0;                                                                         \
        (void)s;                                                                                   \
        for (int own = 0; own < LANES; own++) {                                                    \
            int step = (int)(e->selector[own] % LANES);                                            \
            int segment = (int)((e->limits[own] >> 8) % LANES);                                    \
            int bound = (own & segment) | ((int)(e->limits[own] % LANES) & ~segment);              \
            bool is_in_range = (wanted_lane)comparison bound;                                      \
            sources[own] = is_in_range ? (wanted_lane) : own;                                      \
            found |= LANE_BITS[own] & -(LaneSet)is_in_range;                                       \
        }                                                                                          \
        e->found_source = found;                                                                   \
        read_lanes(e, sources, present);                                                           \
    }

static inline void read_lanes(Exchange *e, const int sources[LANES], LaneSet present) {
    for (int lane = 0; lane < LANES; lane++)
        e->result[lane] = e->value[sources[lane]];
    FOR_EACH_LANE(lane, present == ALL_LANES ? 0 : present)
    e->lacked_source |= (LaneSet)!has_bit(present, (unsigned)sources[lane]) << lane;
}

SHUFFLE(shuffle_up, own - step, >=)
SHUFFLE(shuffle_down, own + step, <=)
SHUFFLE(shuffle_butterfly, own ^ step, <=)
SHUFFLE(shuffle_indexed, (own & segment) | (step & ~segment), <=)

static LaneSet lanes_that_hold(const Exchange *e, LaneSet among, uint32_t value) {
    LaneSet found = 0;
    FOR_EACH_LANE(lane, among)
    found |= (LaneSet)(e->value[lane] == value) << lane;
    return found;
}

/* Defines a vote, from an expression of a lane's `voters` and of the `ayes` among them. */
#define VOTE(name, expression)                                                                     \
    static void name(const Spelling *s, Exchange *e, LaneSet present) {                            \
        LaneSet all_ayes = lanes_that_hold(e, present, 1);                                         \
        (void)s;                                                                                   \
        FOR_EACH_LANE(lane, present) {                                                             \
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
    FOR_EACH_LANE(lane, present)
    e->result[lane] = lanes_that_hold(e, e->members[lane] & present, e->value[lane]);
}

#define REDUCTION(name, combine)                                                                   \
    static void name(const Spelling *s, Exchange *e, LaneSet present) {                            \
        FOR_EACH_LANE(lane, present) {                                                             \
            uint64_t total = e->value[lane];                                                       \
            FOR_EACH_LANE(other, e->members[lane] & present & ~(1U << lane))                       \
            total = combine(s, (uint64_t[MOST_SOURCES]){total, e->value[other]});                  \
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
