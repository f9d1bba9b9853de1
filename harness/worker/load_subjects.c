#include "worker/load_subjects.h"

#include <dlfcn.h>
#include <sys/statvfs.h>

void normcheck_describe(nc_registry *registry); /* the embedded subject's */

static nc_subject *add(nc_registry *registry, const char *name) {
    Library *library = (Library *)registry;
    int index = MIN(library->count, MOST_SUBJECTS);
    Subject *subject = &library->subjects[index];
    library->count++;
    library->name_too_long |= name && strlen(name) >= sizeof subject->name;
    SET_TEXT(subject->name, "%s", name ? name : "");
    return &library->entries[index];
}

static bool is_on_noexec_mount(const char *path) {
    struct statvfs mount;
    return !statvfs(path, &mount) && mount.f_flag & ST_NOEXEC;
}

static bool open_and_describe(Library *library, const char *path, Error *error) {
    if (strcmp(path, EMBEDDED_LIBRARY) == 0) {
        normcheck_describe(&library->registry);
        return true;
    }
    library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library->handle && is_on_noexec_mount(path))
        return FAIL(error,
                    "%s is on a file system that is mounted noexec; move it, or if normcheck "
                    "built it, set TMPDIR to a folder where programs may run",
                    path);
    if (!library->handle)
        return FAIL(error, "%s", dlerror());
    uint32_t (*abi)(void) = (uint32_t(*)(void))dlsym(library->handle, "normcheck_abi");
    void (*describe)(nc_registry *) =
        (void (*)(nc_registry *))dlsym(library->handle, "normcheck_describe");
    if (!abi || !describe)
        return FAIL(error,
                    "it has no entry point %s; add NC_SUBJECTS(r) { ... } as in the example that "
                    "`normcheck init` writes",
                    describe ? "normcheck_abi" : "normcheck_describe");
    if (abi() > NC_ABI || abi() == 0)
        return FAIL(error,
                    "it was built for ABI %u, and this normcheck knows up to ABI %d; use a newer "
                    "normcheck, or rebuild it with this one's normcheck.h",
                    abi(), NC_ABI);
    library->launch_error = (const char *(*)(void))dlsym(library->handle, "normcheck_launch_error");
    int (*toolkit)(void) = (int (*)(void))dlsym(library->handle, "normcheck_toolkit");
    library->toolkit = toolkit ? toolkit() : 0;
    library->attach_emulator = (EmulatorAttach *)dlsym(library->handle, EMULATOR_ATTACH_SYMBOL);
    describe(&library->registry);
    return true;
}

static int emulated_architecture(const Library *library) {
    if (!library->attach_emulator)
        return 0;
    return ((EmulatedArchitecture *)dlsym(library->handle, EMULATED_ARCHITECTURE_SYMBOL))();
}

static void copy_description(const nc_subject *from, Subject *to) {
    to->device = from->device;
    to->ops = from->ops;
    to->dtypes = from->dtypes;
    to->accepts = from->accepts;
    to->always = from->always;
    to->conventions = from->conventions;
    to->eps = from->eps;
    to->cols_multiple = from->cols_multiple;
    to->max_cols = from->max_cols;
    to->choices = choices_of(from);
    to->has[FORWARD] = from->forward != NULL;
    to->has[BACKWARD] = from->backward != NULL;
}

static bool copy_sizes(const nc_subject *from, Subject *to, Error *error) {
    const int64_t *lists[SIZE_LIST_COUNT] = {from->cols, from->channels, from->groups};
    for (SizeListId list = 0; list < SIZE_LIST_COUNT; list++)
        for (const int64_t *size = lists[list]; size && (*size || size == lists[list]); size++)
            if (!size_list_add(&to->sizes[list], *size, error))
                return FAIL(error, "subject '%s': `%s` %s", to->name, SIZE_LIST_NAMES[list],
                            error->text);
    return true;
}

bool library_load(Library *library, const Source *source, Error *error) {
    memset(library, 0, sizeof *library);
    library->registry.add = add;
    library->interpreted = !source->path;
    if (source->problem)
        return FAIL(error, "%s", source->problem);
    if (!source->path)
        source->describe(&library->registry);
    else if (!open_and_describe(library, source->path, error))
        return false;
    if (library->count == 0)
        return FAIL(error, "it adds no subject; call r->add(r, \"name\") in NC_SUBJECTS");
    if (library->count > MOST_SUBJECTS)
        return FAIL(error, "it adds over %d subjects; split the library", MOST_SUBJECTS);
    if (library->name_too_long)
        return FAIL(error, "a subject's name is over 255 bytes long; shorten it");
    for (int i = 0; i < library->count; i++) {
        Subject *subject = &library->subjects[i];
        copy_description(&library->entries[i], subject);
        subject->emulated_architecture = emulated_architecture(library);
        if (!copy_sizes(&library->entries[i], subject, error))
            return false;
        subject_complete(subject);
        if (!subject_validate(subject, error))
            return false;
        for (int earlier = 0; earlier < i; earlier++)
            if (strcmp(library->subjects[earlier].name, subject->name) == 0)
                return FAIL(error, "two subjects are named '%s'; rename one", subject->name);
    }
    return true;
}

void library_note_versions(const Library *library, Machine *machine) {
    /* The library that was loaded, which need not be the one whose header was compiled against. */
    size_t (*cudnn)(void) =
        library->handle ? (size_t(*)(void))dlsym(library->handle, "cudnnGetVersion") : NULL;
    if (!cudnn)
        return;
    size_t version = cudnn();
    size_t major = version >= 90000 ? 10000 : 1000;
    SET_TEXT(machine->cudnn, "%zu.%zu.%zu", version / major, version % major / 100, version % 100);
}
