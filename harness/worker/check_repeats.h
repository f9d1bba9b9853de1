/* Checks that make a right call again, in other surroundings. */
#pragma once

#include "worker/pass.h"

void check_repeat(Pass *pass);     /* with other poison */
void check_stream(Pass *pass);     /* on a stream that is busy */
void check_graph_path(Pass *pass); /* under create_graph, if the subject allows that */
