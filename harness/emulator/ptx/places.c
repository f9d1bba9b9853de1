#include "emulator/ptx/places.h"

#include <string.h>

#include "base/hash.h"

static bool take_position(Lexer *lexer, Place *place) {
    int64_t numbers[3];
    for (int i = 0; i < COUNT_OF(numbers); i++)
        if (!take_count(lexer, INT32_MAX, &numbers[i]))
            return false;
    *place = (Place){(int32_t)numbers[0], (int32_t)numbers[1], (int32_t)numbers[2], place->caller};
    return true;
}

static int add_place(Translation *t, Place place) {
    Program *p = t->program;
    Place *grown = pool_grow(t->pool, p->places, p->place_count, &t->place_capacity, sizeof *grown);
    if (!grown)
        return NO_PLACE;
    p->places = grown;
    p->places[p->place_count] = place;
    return (int)p->place_count++;
}

/* inlined_at gives only a position. Its own callers are those of the last .loc that had it. */
static int find_or_add_place(Translation *t, Place place, int64_t first) {
    enum { FARTHEST_BACK = 1 << 12 };
    const Program *p = t->program;
    for (int64_t i = p->place_count - 1; i >= MAX(first, p->place_count - FARTHEST_BACK); i--)
        if (p->places[i].line == place.line && p->places[i].file == place.file &&
            p->places[i].column == place.column)
            return (int)i;
    return add_place(t, place);
}

void take_place(Translation *t, Lexer *lexer, int64_t first, int caller) {
    Place place = {.caller = caller};
    if (!take_position(lexer, &place))
        return;
    while (take_mark(lexer, ',')) {
        Place call = {.caller = caller};
        Literal offset;
        if (token_is(lexer_take(lexer), "inlined_at")) {
            if (take_position(lexer, &call))
                place.caller = find_or_add_place(t, call, first);
            continue;
        }
        lexer_take(lexer); /* the label of the function's name */
        if (take_mark(lexer, '+'))
            take_literal(lexer, &offset);
    }
    /* An instruction that was moved has line 0, and is best told by its neighbour's. */
    if (place.line)
        t->place = add_place(t, place);
}

static Token path_of(const Program *p, int place) {
    const SourceFile *file = module_file(p->module, p->places[place].file);
    return file ? (Token){file->path.text + 1, file->path.length - 2, TOKEN_STRING}
                : (Token){"?", 1, TOKEN_STRING};
}

static bool path_has(Token path, const char *part) {
    return memmem(path.text, (size_t)path.length, part, strlen(part)) != NULL;
}

/* nvcc reaches its headers from the folder that it lies in, but tidies the paths of cub's. */
static bool is_in_toolkit(const Program *p, int place) {
    static const char *const SIGNS[] = {"/bin/../",        "/usr/include/", "/include/c++/",
                                        "/include/cccl/",  "/include/cub/", "/include/cuda/std/",
                                        "/include/thrust/"};
    Token path = path_of(p, place);
    for (int i = 0; i < COUNT_OF(SIGNS); i++)
        if (path_has(path, SIGNS[i]))
            return true;
    return false;
}

static int own_place(const Program *p, int place) {
    while (place != NO_PLACE && p->places[place].caller != NO_PLACE && is_in_toolkit(p, place))
        place = p->places[place].caller;
    return place;
}

static Text line_text(const Program *p, int place) {
    Token path = path_of(p, place);
    const char *slash = memrchr(path.text, '/', (size_t)path.length);
    const char *name = slash ? slash + 1 : path.text;
    return short_text("%.*s:%d", (int)(path.text + path.length - name), name,
                      p->places[place].line);
}

static int outermost(const Program *p, int place) {
    while (p->places[place].caller != NO_PLACE)
        place = p->places[place].caller;
    return place;
}

Text place_text(const Program *p, int place) {
    place = own_place(p, place);
    if (place == NO_PLACE)
        return short_text("an unknown line");
    Text text = line_text(p, place);
    Text last = text;
    const int callers[] = {own_place(p, p->places[place].caller), outermost(p, place)};
    for (int i = 0; i < COUNT_OF(callers) && callers[i] != NO_PLACE; i++) {
        Text line = line_text(p, callers[i]);
        if (strcmp(line.text, last.text) != 0)
            APPEND(text.text, " from %s", line.text);
        last = line;
    }
    return text;
}

Text kernel_place_text(const Program *p) {
    return place_text(p, p->place_count ? 0 : NO_PLACE);
}

uint64_t place_hash(const Program *p, int place) {
    place = own_place(p, place);
    if (place == NO_PLACE)
        return 0;
    Text line = line_text(p, place);
    return hash_bytes(0, line.text, strlen(line.text));
}

bool places_are_same(const Program *p, int a, int b) {
    while (a != b) {
        if (a == NO_PLACE || b == NO_PLACE || p->places[a].file != p->places[b].file ||
            p->places[a].line != p->places[b].line)
            return false;
        a = p->places[a].caller;
        b = p->places[b].caller;
    }
    return true;
}
