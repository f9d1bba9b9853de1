/* The second output of a parallel block: y1 = xhat * gamma1 + beta1, from the norm's own xhat. The
 * stage passes y on as it is. In the backward it adds dy1 * gamma1 to the norm's w. */
#pragma once

#include "oracle/stage.h"

extern const StageKind SECOND_OUTPUT;
