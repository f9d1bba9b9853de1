/* Finds the memory behind the addresses of a warp's lanes. */
#pragma once

#include "emulator/races/find_races.h"
#include "emulator/run/launch_state.h"

/* Lanes whose addresses lie in one allocation, or each in its own local memory. */
typedef struct {
    LaneSet lanes;
    char *data;
    uint64_t offsets[LANES];
    Allocation *allocation; /* NULL for local memory */
    bool is_uniform;        /* all have the same offset */
} Target;

/* One instruction's accesses, of which `lanes` are still to be located. */
typedef struct {
    Launch *launch;
    Warp *warp;
    const Instruction *in;
    LaneSet lanes;
    size_t size;
    bool writes;
    uint64_t addresses[LANES];
} Accesses;

/* Sets the generic addresses. One `is_shared` is in shared memory's own terms. */
void read_addresses(Accesses *accesses, Address address, bool is_shared);

/* Takes the next lanes that go together, and is false once none are left. It reports those that
 * are out of bounds or misaligned, and leaves them out. */
bool next_target(Accesses *accesses, Target *target);

/* Looks for a race in what was done to the target, and notes it for later ones. */
void check_target(const Accesses *accesses, const Target *target, LaneSet changed);

/* NULL unless the lane may read all those bytes. It reports nothing. */
const char *readable_bytes(Launch *launch, const Warp *warp, int lane, uint64_t address,
                           size_t size);
