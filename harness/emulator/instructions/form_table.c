#include "emulator/instructions/form_table.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/instructions/comparisons.h"
#include "emulator/instructions/conversions.h"
#include "emulator/instructions/exchanges.h"
#include "emulator/instructions/floating.h"
#include "emulator/instructions/integers.h"
#include "emulator/instructions/memory_and_control.h"
#include "emulator/instructions/vectorized.h"

enum { LONGEST_NAME = 96 };

typedef struct {
    FormTable *table;
    Pool *pool;
    const FormFamily *family; /* that the names are added for, or else NULL */
    WarpFunction *for_warp;   /* which they are then given */
    char name[LONGEST_NAME];
} Expansion;

static int by_key(const void *left, const void *right) {
    const Form *a = left;
    const Form *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static Form *find(const FormTable *table, uint64_t key) {
    return bsearch(&(Form){.key = key}, table->forms, (size_t)table->count, sizeof(Form), by_key);
}

static void note_name(Expansion *e) {
    FormTable *table = e->table;
    uint64_t key = spelling_of(e->name).key;
    if (!e->family) {
        find(table, key)->for_warp = e->for_warp;
        return;
    }
    Form *grown = pool_grow(e->pool, table->forms, table->count, &table->capacity, sizeof *grown);
    if (!grown)
        return;
    table->forms = grown;
    table->forms[table->count++] = (Form){key, pool_text(e->pool, e->name), e->family, NULL};
}

/* Notes each name that the pattern gives after the `length` characters that are there. */
static void expand(Expansion *e, size_t length, const char *pattern) {
    size_t plain = strcspn(pattern, "{");
    memcpy(e->name + length, pattern, plain);
    length += plain;
    e->name[length] = '\0';
    if (!pattern[plain]) {
        note_name(e);
        return;
    }
    const char *close = strchr(pattern, '}');
    for (const char *choice = pattern + plain + 1; choice <= close; choice++) {
        size_t size = strcspn(choice, ",}");
        memcpy(e->name + length, choice, size);
        expand(e, length + size, close + 1);
        choice += size;
    }
}

static FormTable the_table;
static Pool the_pool;

static void make_table(void) {
    const FormFamily *const lists[] = {INTEGER_FORMS,    FLOATING_FORMS, COMPARISON_FORMS,
                                       CONVERSION_FORMS, EXCHANGE_FORMS, MEMORY_AND_CONTROL_FORMS};
    Expansion e = {.table = &the_table, .pool = &the_pool};
    for (int i = 0; i < COUNT_OF(lists); i++)
        for (e.family = lists[i]; e.family->pattern; e.family++)
            expand(&e, 0, e.family->pattern);
    if (the_pool.exhausted)
        return;
    qsort(the_table.forms, (size_t)the_table.count, sizeof(Form), by_key);
    e.family = NULL;
    for (const VectorizedFamily *fast = VECTORIZED_FORMS; fast->pattern; fast++) {
        e.for_warp = fast->for_warp;
        expand(&e, 0, fast->pattern);
    }
}

const FormTable *form_table(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_table);
    return the_pool.exhausted ? NULL : &the_table;
}

const Form *form_table_find(const FormTable *table, uint64_t key) {
    return find(table, key);
}
