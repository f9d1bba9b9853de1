/* PyTorch makes a file named `lock` while it builds an extension, and keeps it open. If its process
 * is killed the file stays, and every later build of that extension waits for it without end. */
#pragma once

#include <sys/types.h>

/* Removes those that a worker holds. It must have been stopped, and be about to be killed. */
void release_build_locks(pid_t worker);
