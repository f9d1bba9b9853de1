#include "emulator/run/print.h"

#include <stdio.h>

#include "base/simd.h"
#include "emulator/run/locate.h"
#include "emulator/run/registers.h"
#include "emulator/run/report.h"

/* One thread's view of memory, and how far it has got through the arguments. */
typedef struct {
    Launch *launch;
    const Warp *warp;
    int lane;
    uint64_t arguments;
} Reader;

static LongText string_at(const Reader *r, uint64_t address) {
    LongText text = {""};
    for (size_t i = 0; i + 1 < sizeof text.text; i++) {
        const char *byte = readable_bytes(r->launch, r->warp, r->lane, address + i, 1);
        if (!byte || !*byte)
            break;
        text.text[i] = *byte;
    }
    return text;
}

/* Each lies at a multiple of its size. */
static uint64_t next_argument(Reader *r, size_t size) {
    uint64_t value = 0;
    r->arguments += -r->arguments % size;
    const char *bytes = readable_bytes(r->launch, r->warp, r->lane, r->arguments, size);
    if (bytes)
        memcpy(&value, bytes, size);
    r->arguments += size;
    return value;
}

/* Prints the conversion that starts after a %, and returns where the format goes on. */
static const char *print_conversion(Reader *r, const char *start) {
    enum { LONGEST_FLAGS = 7 }; /* which also bounds the width */
    size_t flags = strspn(start, "-+ #0123456789.");
    const char *end = start + flags + strspn(start + flags, "hlzjt");
    bool is_long = end > start + flags && start[flags] != 'h';
    char letter = *end;
    if (!letter)
        return end;
    Text format = short_text("%%%.*s%s%c", flags <= LONGEST_FLAGS ? (int)flags : 0, start,
                             is_long && strchr("diouxX", letter) ? "ll" : "", letter);
    if (strchr("diouxX", letter) && is_long)
        printf(format.text, (long long)next_argument(r, sizeof(uint64_t)));
    else if (strchr("diouxXc", letter))
        printf(format.text, (int)next_argument(r, sizeof(uint32_t)));
    else if (strchr("eEfFgGaA", letter))
        printf(format.text, double_from(next_argument(r, sizeof(double))));
    else if (letter == 's')
        printf(format.text, string_at(r, next_argument(r, sizeof(uint64_t))).text);
    else if (letter == 'p')
        printf("%#llx", (unsigned long long)next_argument(r, sizeof(uint64_t)));
    else
        putchar(letter);
    return end + 1;
}

void print(Launch *launch, const Warp *warp, const Instruction *in, LaneSet lanes) {
    uint64_t formats[LANES];
    uint64_t arguments[LANES];
    read_operand(warp, in->sources[0], formats);
    read_operand(warp, in->sources[1], arguments);
    FOR_EACH_LANE(lane, lanes) {
        Reader reader = {launch, warp, (int)lane, arguments[lane]};
        LongText format = string_at(&reader, formats[lane]);
        for (const char *at = format.text; *at;)
            if (*at == '%')
                at = print_conversion(&reader, at + 1);
            else
                putchar(*at++);
    }
}

void fail_assertion(Launch *launch, const Warp *warp, const Instruction *in, LaneSet lanes) {
    uint64_t conditions[LANES];
    Reader reader = {launch, warp, .lane = __builtin_ctz(lanes)};
    read_operand(warp, in->sources[0], conditions);
    Text what = short_text("assert(%s) failed", string_at(&reader, conditions[reader.lane]).text);
    stop_at(launch, FOUND_TRAP, in, warp->number * LANES + reader.lane, what.text);
}
