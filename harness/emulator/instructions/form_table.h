/* Every form that the emulator runs, found by its spelling. */
#pragma once

#include "base/pool.h"
#include "emulator/instructions/form.h"

typedef struct {
    uint64_t key;
    const char *name;
    const FormFamily *family;
    WarpFunction *for_warp; /* or NULL */
} Form;

typedef struct {
    Form *forms; /* sorted by key */
    int64_t count, capacity;
} FormTable;

/* It is made on first use, and never changes. NULL if memory runs out. */
const FormTable *form_table(void);

/* NULL if the emulator lacks it. */
const Form *form_table_find(const FormTable *table, uint64_t key);
