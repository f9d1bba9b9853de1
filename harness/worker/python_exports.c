/* What libnormcheck.so offers the Python package. It is no part of the public interface. */
#include "memory/framework_allocator.h"
#include "worker/main_loop.h"

/* Enters the worker's loop. `problem` says why the file could not be imported, or is NULL. */
NC_EXPORT int normcheck_serve(void (*describe)(nc_registry *), const char *problem,
                              const char *index) {
    return worker_main(&(Source){.describe = describe, .problem = problem}, index);
}

/* Says more of the subject that was added last. */
NC_EXPORT void normcheck_annotate(nc_registry *registry, const char *framework, const char *caveat,
                                  unsigned traits) {
    Library *library = (Library *)registry;
    Subject *subject = &library->subjects[MIN(library->count - 1, MOST_SUBJECTS)];
    SET_TEXT(subject->framework, "%s", framework);
    SET_TEXT(subject->caveat, "%s", caveat);
    subject->traits = traits;
}

NC_EXPORT FrameworkCall *normcheck_framework_call(void) {
    return current_framework_call();
}

/* These two are a pluggable allocator for PyTorch. */
NC_EXPORT void *normcheck_malloc(size_t bytes, int device, void *stream) {
    (void)device, (void)stream;
    return allocator_take(bytes);
}

NC_EXPORT void normcheck_free(void *data, size_t bytes, int device, void *stream) {
    (void)bytes, (void)device, (void)stream;
    allocator_give_back(data);
}
