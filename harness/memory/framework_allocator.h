/* Guarded GPU memory for a framework's own allocations. Unlike scratch, a block lasts until it is
 * freed. An allocator's callbacks carry no context, so a process has one heap. */
#pragma once

#include "memory/guarded_block.h"

/* These two may be called from any thread, at any time. */
void *allocator_take(size_t bytes);
void allocator_give_back(const void *data);

/* The rest do nothing in a process that has taken no block. */
void allocator_begin(const Poison *poison, const Case *c);
bool allocator_in_use(void);
size_t allocator_refused_bytes(void); /* of a request in this call that found no memory; or 0 */

/* False, with `damage` set, if the call changed a canary. The device must be idle. */
bool allocator_inspect(Failure *damage);
