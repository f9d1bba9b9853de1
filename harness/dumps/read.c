#include "dumps/read.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

#include "base/parse.h"

TensorSet tensors_with_files(const DumpFile *files) {
    TensorSet tensors = 0;
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        tensors |= files[tensor].path ? TENSOR(tensor) : 0;
    return tensors;
}

/* By its name or an alias. Case, hyphens and underscores do not matter. */
static TensorId tensor_called(const char *name) {
    FOR_EACH_TENSOR (tensor, ALL_TENSORS) {
        Text names = short_text("%s", TENSOR_NAMES[tensor]);
        if (TENSORS[tensor].aliases)
            APPEND(names.text, " %s", TENSORS[tensor].aliases);
        for (char *rest = names.text; rest;)
            if (same_name(name, strsep(&rest, " ")))
                return tensor;
    }
    return NO_TENSOR;
}

/* A gradient is its tensor's name as dNAME, grad_NAME or NAME_grad, or as NAME.grad. */
static TensorId tensor_of_stem(const char *name) {
    TensorId tensor = tensor_called(name);
    if (tensor != NO_TENSOR)
        return tensor;
    if (strncasecmp(name, "grad", strlen("grad")) == 0)
        return gradient_tensor(tensor_called(name + strlen("grad")));
    if (strncasecmp(name, "d", 1) == 0)
        return gradient_tensor(tensor_called(name + 1));
    int stem = (int)strlen(name) - (int)strlen("grad");
    if (stem <= 0 || strcasecmp(name + stem, "grad") != 0)
        return NO_TENSOR;
    Text bare = short_text("%.*s", stem - (name[stem - 1] == '.'), name);
    return gradient_tensor(tensor_called(bare.text));
}

static TensorId tensor_of_file(const Dump *d, const char *stem) {
    TensorId tensor = tensor_of_stem(stem);
    return d->is_fused || !(TENSOR(tensor) & FUSED_TENSORS) ? tensor : NO_TENSOR;
}

static bool read_file(Dump *d, const char *folder, const char *name, Error *error) {
    const char *ending = strrchr(name, '.');
    if (!ending || *name == '.' || strcasecmp(ending, ".npy") != 0 || strstr(name, ".want.") ||
        strstr(name, ".budget."))
        return true;
    Text stem;
    const char *before = strstr(name, ".before.");
    SET_TEXT(stem.text, "%.*s", (int)((before ? before : ending) - name), name);
    TensorId tensor = tensor_of_file(d, stem.text);
    if (tensor == NO_TENSOR || (before && !(TENSOR(tensor) & (UPDATED_TENSORS | GRADIENTS)))) {
        bool needs_flag = tensor == NO_TENSOR && tensor_of_stem(stem.text) != NO_TENSOR;
        APPEND(d->ignored.text, "%s%s%s", *d->ignored.text ? ", " : "", name,
               needs_flag ? " (without --fusion)" : "");
        return true;
    }
    char path[PATH_MAX];
    SET_TEXT(path, "%s/%s", folder, name);
    DumpFile *file = before ? &d->before[tensor] : &d->of[tensor];
    if (file->path)
        return FAIL(error, "%s and %s are both %s; keep one", file->path, path,
                    TENSOR_NAMES[tensor]);
    file->path = pool_text(&d->pool, path);
    Pool pool = {0};
    Bytes bytes;
    bool read = file_read(path, SIZE_MAX / 4, &pool, &bytes, error) &&
                (npy_parse(bytes, &d->pool, &file->array, error) ||
                 FAIL(error, "%s: %s", path, error->text));
    pool_free(&pool);
    return read;
}

/* A tensor's file in another format would otherwise pass for checked. */
static void note_if_unread(Dump *d, const char *name) {
    static const char *const ENDINGS[] = {".pt",  ".pth", ".npz", ".safetensors",
                                          ".bin", ".raw", ".pkl"};
    const char *ending = strrchr(name, '.');
    for (int i = 0; ending && i < COUNT_OF(ENDINGS); i++) {
        if (strcasecmp(ending, ENDINGS[i]) != 0)
            continue;
        TensorId tensor = tensor_of_file(d, short_text("%.*s", (int)(ending - name), name).text);
        if (tensor != NO_TENSOR && !d->of[tensor].path)
            d->unread = long_text("%s was not read; save it as %s.npy, or take it away", name,
                                  TENSOR_NAMES[tensor]);
    }
}

bool dump_read(Dump *d, const char *folder, Error *error) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    bool read = count >= 0 || FAIL(error, "cannot read %s: %s; give a folder of .npy files", folder,
                                   strerror(errno));
    for (int i = 0; i < count; i++)
        read = read && read_file(d, folder, entries[i]->d_name, error);
    for (int i = 0; i < count; i++) {
        note_if_unread(d, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    SET_TEXT(d->subject.name, "%s", folder);
    return read && (d->of[X].path ||
                    FAIL(error, "%s has no x.npy; save the input under that name", folder));
}
