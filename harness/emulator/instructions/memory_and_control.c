#include "emulator/instructions/memory_and_control.h"

#include "emulator/instructions/floating.h"
#include "emulator/instructions/integers.h"
#include "emulator/memory/addresses.h"

/* An address in any memory but shared is generic already. */
static uint64_t to_generic(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return s->modifiers & IN_SHARED ? SHARED_WINDOW | (uint32_t)in[0] : in[0];
}

static uint64_t from_generic(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return s->modifiers & IN_SHARED ? (uint32_t)in[0] : in[0];
}

static uint64_t is_in_space(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    uint64_t window = window_of(in[0]);
    if (s->modifiers & IN_GLOBAL)
        return window != SHARED_WINDOW && window != LOCAL_WINDOW;
    return window == (s->modifiers & IN_SHARED ? SHARED_WINDOW : LOCAL_WINDOW);
}

static uint64_t exchange(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return extended(s->type, in[1]);
}

static uint64_t compare_and_swap(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return extended(s->type, in[0]) == extended(s->type, in[1]) ? in[2] : in[0];
}

static uint64_t count_up(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return in[0] >= extended(s->type, in[1]) ? 0 : in[0] + 1;
}

static uint64_t count_down(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return in[0] == 0 || in[0] > extended(s->type, in[1]) ? in[1] : in[0] - 1;
}

bool is_retried_or_tested_atomic(const FormFamily *family) {
    LaneFunction *function = family->for_lane;
    return family->action == DO_ATOMIC &&
           (function == compare_and_swap || function == integer_min || function == integer_max);
}

#define SCALARS "{.b8,.b16,.b32,.b64,.u8,.u16,.u32,.u64,.s8,.s16,.s32,.s64,.f32,.f64}"
#define FOURS ".v4{.b8,.b16,.b32,.u8,.u16,.u32,.s8,.s16,.s32,.f32}"
#define READABLE "{,.global,.shared,.local,.param,.const}"
#define WRITABLE "{,.global,.shared,.local,.param}"
#define ATOMICS(operation, function)                                                               \
    {"atom{,.global,.shared}" operation, "T=AT", DO_ATOMIC, .for_lane = (function)}, {             \
        "red{,.global,.shared}" operation, "=AT", DO_ATOMIC, .for_lane = (function)                \
    }

const FormFamily MEMORY_AND_CONTROL_FORMS[] = {
    COMPUTED("cvta{.global,.shared,.local,.param,.const}.u64", "T=T", to_generic),
    COMPUTED("cvta.to{.global,.shared,.local,.param,.const}.u64", "T=T", from_generic),
    COMPUTED("isspacep{.global,.shared,.local}", "p=U", is_in_space),
    {"ld" READABLE "{,.v2}" SCALARS, "V=A", .action = DO_LOAD},
    {"ld" READABLE FOURS, "V=A", .action = DO_LOAD},
    {"st" WRITABLE "{,.v2}" SCALARS, "=AV", .action = DO_STORE},
    {"st" WRITABLE FOURS, "=AV", .action = DO_STORE},
    ATOMICS(".add{.u32,.s32,.u64}", integer_add),
    ATOMICS(".add{.f32,.f64,.noftz.f16,.noftz.f16x2,.noftz.bf16,.noftz.bf16x2}", floating_add),
    ATOMICS(".min{.u32,.s32,.u64,.s64}", integer_min),
    ATOMICS(".max{.u32,.s32,.u64,.s64}", integer_max),
    ATOMICS(".and{.b32,.b64}", bits_and),
    ATOMICS(".or{.b32,.b64}", bits_or),
    ATOMICS(".xor{.b32,.b64}", bits_xor),
    ATOMICS(".inc.u32", count_up),
    ATOMICS(".dec.u32", count_down),
    {"atom{,.global,.shared}.exch{.b32,.b64}", "T=AT", DO_ATOMIC, .for_lane = exchange},
    {"atom{,.global,.shared}.cas{.b16,.b32,.b64}", "T=ATT", DO_ATOMIC,
     .for_lane = compare_and_swap},
    {"cp.async.shared.global", "=AAu/=AAuu", .action = DO_COPY_ASYNC},
    {"cp.async.commit_group", "=", .action = DO_COMMIT_COPIES},
    {"cp.async.wait_group", "=u", .action = DO_WAIT_FOR_COPIES},
    {"cp.async.wait_all", "=", .action = DO_WAIT_FOR_COPIES},
    {"{membar,fence}", "=", .action = DO_FENCE},
    {"{bar.sync,barrier.sync,barrier.sync.aligned}", "=u/=uu", .action = DO_BARRIER},
    {"{bar.arrive,barrier.arrive,barrier.arrive.aligned}", "=uu", .action = DO_ARRIVE},
    {"{bar.red,barrier.red,barrier.red.aligned}{.popc.u32,.and.pred,.or.pred}", "T=up/T=uup",
     .action = DO_BARRIER},
    {"bra{,.uni}", "=L", .action = DO_BRANCH},
    {"call{,.uni}", "=", .action = DO_CALL},
    {"ret{,.uni}", "=", .action = DO_RETURN},
    {"exit", "=", .action = DO_EXIT},
    {"trap", "=", .action = DO_TRAP},
    {"nanosleep.u32", "=u", .action = DO_NOTHING},
    {"prefetch{,.global}{.L1,.L2}", "=A", .action = DO_NOTHING},
    /* A kernel starts only when the one before it has ended, so these have nothing to wait for. */
    {"griddepcontrol{.wait,.launch_dependents}", "=", .action = DO_NOTHING},
    {0},
};
