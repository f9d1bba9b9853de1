#include "dumps/read.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/parse.h"
#include "base/temp_folder.h"
#include "dumps/unpack.h"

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

/* A .npy file. One that was unpacked is shown as its archive and its name there. */
typedef struct {
    const char *path, *shown, *name;
    bool has_prefixes; /* as in model.norm.weight */
} Entry;

static bool parse_entry(Dump *d, const Entry *entry, DumpFile *file, const char *what,
                        Error *error) {
    if (file->path)
        return FAIL(error, "%s and %s are both %s; keep one", file->path, entry->shown, what);
    file->path = pool_text(&d->pool, entry->shown);
    Pool pool = {0};
    Bytes bytes;
    bool read = file_read(entry->path, SIZE_MAX / 4, &pool, &bytes, error) &&
                (npy_parse(bytes, &d->pool, &file->array, error) ||
                 FAIL(error, "%s: %s", entry->shown, error->text));
    pool_free(&pool);
    return read;
}

static bool is_eps(const char *name) {
    return same_name(name, "eps") || same_name(name, "epsilon");
}

static bool is_known_stem(const char *stem) {
    return tensor_of_stem(stem) != NO_TENSOR || is_eps(stem);
}

/* The longest end of the name that is a known one, or else all of it. */
static const char *without_prefixes(const char *stem) {
    for (const char *rest = stem; rest; rest = strchr(rest, '.')) {
        rest += *rest == '.';
        if (is_known_stem(rest))
            return rest;
    }
    return stem;
}

/* A file's name without its ending, or without ".before" and its ending. */
static Text stem_of(const char *name) {
    const char *before = strstr(name, ".before.");
    return short_text("%.*s", (int)((before ? before : strrchr(name, '.')) - name), name);
}

static void note_unused(Dump *d, const char *name, int64_t elements) {
    Unused *grown =
        pool_grow(&d->pool, d->unused, d->unused_count, &d->unused_capacity, sizeof *grown);
    if (!grown)
        return;
    d->unused = grown;
    d->unused[d->unused_count++] = (Unused){pool_text(&d->pool, name), elements};
}

/* One that normcheck could not read under any name, such as of labels, is only named. */
static void note_unknown(Dump *d, const Entry *entry, const char *name) {
    APPEND(d->ignored.text, "%s%s", *d->ignored.text ? ", " : "", name);
    Pool pool = {0};
    Bytes bytes;
    Error ignored;
    DumpFile file;
    if (file_read(entry->path, SIZE_MAX / 4, &pool, &bytes, &ignored) &&
        npy_parse(bytes, &pool, &file.array, &ignored))
        note_unused(d, name, file_elements(&file));
    pool_free(&pool);
}

static bool read_entry(Dump *d, const Entry *entry, Error *error) {
    const char *name = entry->name;
    if (strstr(name, ".want.") || strstr(name, ".budget."))
        return true;
    const char *before = strstr(name, ".before.");
    Text whole = stem_of(name);
    const char *stem = entry->has_prefixes ? without_prefixes(whole.text) : whole.text;
    if (is_eps(stem) && !d->has_eps_flag)
        return parse_entry(d, entry, &d->eps, "eps", error);
    TensorId tensor = tensor_of_file(d, stem);
    if (tensor == NO_TENSOR || (before && !(TENSOR(tensor) & (UPDATED_TENSORS | GRADIENTS)))) {
        bool needs_flag = tensor == NO_TENSOR && tensor_of_stem(stem) != NO_TENSOR;
        bool is_in_archive = entry->has_prefixes && entry->path != entry->shown;
        Text shown = short_text("%s%s", is_in_archive ? whole.text : name,
                                needs_flag ? " (without --fusion)" : "");
        note_unknown(d, entry, shown.text);
        return true;
    }
    DumpFile *file = before ? &d->before[tensor] : &d->of[tensor];
    return parse_entry(d, entry, file, TENSOR_NAMES[tensor], error);
}

typedef struct {
    const char **names;
    int count;
} Listing;

static bool list_folder(const char *folder, Pool *pool, Listing *listing, Error *error) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0)
        return FAIL(error,
                    "cannot read %s: %s; give a folder of .npy files, or a .npz, .safetensors or "
                    ".pt file",
                    folder, strerror(errno));
    *listing = (Listing){pool_zeros(pool, count + 1, sizeof(char *)), 0};
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (listing->names && *name != '.' && strchr(name, '.'))
            listing->names[listing->count++] = pool_text(pool, name);
        free(entries[i]);
    }
    free(entries);
    return !pool->exhausted || FAIL(error, "out of memory");
}

/* `own_name` is that of an archive which stands for one tensor, as dx.pt does, or NULL. */
static bool read_unpacked(Dump *d, const char *temp, int index, const char *archive,
                          const char *own_name, Error *error) {
    char folder[PATH_MAX];
    SET_TEXT(folder, "%s/%d", temp, index);
    Listing listing;
    if (!list_folder(folder, &d->pool, &listing, error))
        return false;
    if (own_name && listing.count != 1)
        return FAIL(error, "%s holds %d tensors, and not one", archive, listing.count);
    for (int i = 0; i < listing.count; i++) {
        const char *name = listing.names[i];
        char path[PATH_MAX];
        char shown[PATH_MAX];
        SET_TEXT(path, "%s/%s", folder, name);
        SET_TEXT(shown, "%s[%.*s]", archive, (int)(strrchr(name, '.') - name), name);
        Entry entry =
            own_name ? (Entry){path, archive, own_name, false} : (Entry){path, shown, name, true};
        if (!read_entry(d, &entry, error))
            return false;
    }
    return true;
}

static bool read_archives(Dump *d, const Listing *archives, bool by_own_names, Error *error) {
    char temp[PATH_MAX];
    bool read = temp_folder_make(temp, error) &&
                unpack_archives(d->python, archives->names, archives->count, temp, error);
    for (int i = 0; read && i < archives->count; i++) {
        const char *path = archives->names[i];
        read = read_unpacked(d, temp, i, path, by_own_names ? strrchr(path, '/') + 1 : NULL, error);
    }
    temp_folder_remove(temp);
    return read;
}

/* Whether it is named for a tensor that has no .npy file. */
static bool stands_for_a_tensor(const Dump *d, const char *name) {
    const char *before = strstr(name, ".before.");
    TensorId tensor = tensor_of_file(d, stem_of(name).text);
    return tensor != NO_TENSOR && !(before ? d->before : d->of)[tensor].path;
}

static bool has_unknown_format(const char *name) {
    static const char *const ENDINGS[] = {".bin",  ".raw", ".dat", ".pkl", ".pickle", ".h5",
                                          ".hdf5", ".mat", ".pb",  ".csv", ".tsv",    ".gz"};
    for (int i = 0; i < COUNT_OF(ENDINGS); i++)
        if (strcasecmp(strrchr(name, '.'), ENDINGS[i]) == 0)
            return true;
    return false;
}

/* A tensor's file that cannot be read would otherwise pass for checked. */
static bool read_other_formats(Dump *d, const char *folder, const Listing *listing, Error *error) {
    Listing archives = {pool_zeros(&d->pool, listing->count + 1, sizeof(char *)), 0};
    for (int i = 0; archives.names && i < listing->count; i++) {
        const char *name = listing->names[i];
        char path[PATH_MAX];
        SET_TEXT(path, "%s/%s", folder, name);
        if (is_archive(name) && stands_for_a_tensor(d, name))
            archives.names[archives.count++] = pool_text(&d->pool, path);
        else if (has_unknown_format(name) && stands_for_a_tensor(d, name))
            d->unread = long_text("%s was not read; save it as .npy, or take it away", name);
        else if ((is_archive(name) || has_unknown_format(name)) &&
                 tensor_of_file(d, stem_of(name).text) == NO_TENSOR)
            note_unused(d, name, -1);
    }
    if (d->pool.exhausted)
        return FAIL(error, "out of memory");
    Dump whole = *d;
    bool read = !archives.count || read_archives(&whole, &archives, true, error);
    d->pool = whole.pool;
    if (read)
        *d = whole;
    else
        d->unread = long_text("%s was not read: %s", archives.names[0], error->text);
    return read || d->of[X].path;
}

/* A name such as ln.weight.npy counts unless another file has the plain one. */
static bool may_have_prefixes(const Dump *plain, const char *name) {
    Text whole = stem_of(name);
    const char *stem = without_prefixes(whole.text);
    TensorId tensor = tensor_of_stem(stem);
    const DumpFile *files = strstr(name, ".before.") ? plain->before : plain->of;
    return tensor == NO_TENSOR ? !plain->eps.path : !files[tensor].path;
}

static bool read_npy_files(Dump *d, const char *folder, const Listing *listing, bool plain_names,
                           Error *error) {
    const Dump earlier = *d;
    for (int i = 0; i < listing->count; i++) {
        const char *name = listing->names[i];
        char path[PATH_MAX];
        SET_TEXT(path, "%s/%s", folder, name);
        if (strcasecmp(strrchr(name, '.'), ".npy") != 0 ||
            is_known_stem(stem_of(name).text) != plain_names)
            continue;
        Entry entry = {path, path, name, !plain_names && may_have_prefixes(&earlier, name)};
        if (!read_entry(d, &entry, error))
            return false;
    }
    return true;
}

static bool read_folder(Dump *d, const char *folder, Error *error) {
    Listing listing;
    if (!list_folder(folder, &d->pool, &listing, error) ||
        !read_npy_files(d, folder, &listing, true, error) ||
        !read_npy_files(d, folder, &listing, false, error))
        return false;
    const char *archive = NULL;
    for (int i = 0; i < listing.count; i++)
        archive = is_archive(listing.names[i]) ? listing.names[i] : archive;
    if (!read_other_formats(d, folder, &listing, error))
        return false;
    if (!d->of[X].path && archive)
        return FAIL(error, "%s has no x.npy; if the call is in %s, give that file", folder,
                    archive);
    return d->of[X].path || FAIL(error, "%s has no x.npy; save the input under that name", folder);
}

bool dump_read(Dump *d, const char *path, Error *error) {
    d->path = path;
    SET_TEXT(d->subject.name, "%s", path);
    struct stat info;
    if (!is_archive(path) || stat(path, &info) != 0 || S_ISDIR(info.st_mode))
        return read_folder(d, path, error);
    return read_archives(d, &(Listing){&path, 1}, false, error) &&
           (d->of[X].path ||
            FAIL(error, "%s has no x; save the input under that name%s%s", path,
                 *d->ignored.text ? ". Its unknown names: " : "", d->ignored.text));
}
