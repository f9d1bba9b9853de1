/* `--order 2`: has the subject's framework differentiate it again, in each way that it can. */
#pragma once

#include "worker/pass.h"

/* It follows a backward that was right. */
void check_second_order(Pass *pass);
