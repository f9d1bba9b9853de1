/* How strictly, and how thoroughly, each case is checked. */
#ifndef CORE_SETTINGS_H
#define CORE_SETTINGS_H

#include "core/base.h"

/* The familiar rule, error <= atol + rtol * |want|. It replaces the budget when it is set. */
typedef struct {
    bool set;
    double atol, rtol;
} Rule;

typedef struct {
    double slack; /* scales every budget */
    Rule rule, fd_rule;
    double fd_step; /* 0 lets the error model choose */
    bool fd_full;
    int repeat;    /* calls of each direction; 0 chooses by device and size */
    bool thorough; /* diagnose large cases too */
    bool closeup;  /* answer the inquiry on the board */
} Settings;

#define DEFAULT_SETTINGS ((Settings){.slack = 1})

#endif
