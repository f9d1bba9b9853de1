#include "emulator/ptx/labels.h"

static void note(Translation *t, NamedInstructions *list, Token name) {
    NamedInstruction *grown =
        pool_grow(t->scratch, list->items, list->count, &list->capacity, sizeof *grown);
    if (!grown)
        return;
    list->items = grown;
    list->items[list->count++] = (NamedInstruction){name, (int)t->program->length};
}

void note_label(Translation *t, Labels *labels, Token name) {
    note(t, &labels->labels, name);
}

void note_branch(Translation *t, Labels *labels, Token name) {
    note(t, &labels->branches, name);
}

void resolve_branches(Translation *t, Labels *labels, const Labels *before) {
    int64_t kept = before->branches.count;
    for (int64_t i = kept; i < labels->branches.count && !translation_has_failed(t); i++) {
        NamedInstruction branch = labels->branches.items[i];
        int64_t at = labels->labels.count - 1;
        while (at >= before->labels.count &&
               !tokens_are_equal(labels->labels.items[at].name, branch.name))
            at--;
        if (at >= before->labels.count)
            t->program->code[branch.instruction].target = labels->labels.items[at].instruction;
        else
            labels->branches.items[kept++] = branch;
    }
    labels->branches.count = kept;
    labels->labels.count = before->labels.count;
}
