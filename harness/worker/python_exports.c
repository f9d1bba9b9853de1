/* What libnormcheck.so offers the Python package. It is no part of the public interface. */
#include "memory/framework_allocator.h"
#include "worker/main_loop.h"

/* Enters the worker's loop. `problem` says why the file could not be imported, or is NULL. */
NC_EXPORT int normcheck_serve(void (*describe)(nc_registry *), const char *problem,
                              const char *index) {
    return worker_main(&(Source){.describe = describe, .problem = problem}, index);
}

static Subject *last_subject(nc_registry *registry) {
    Library *library = (Library *)registry;
    return &library->subjects[MIN(library->count - 1, MOST_SUBJECTS)];
}

/* These two say more of the subject that was added last. */
NC_EXPORT void normcheck_annotate(nc_registry *registry, const char *framework, const char *caveat,
                                  unsigned traits, uint64_t implied_conventions, double momentum) {
    Subject *subject = last_subject(registry);
    SET_TEXT(subject->framework, "%s", framework);
    SET_TEXT(subject->caveat, "%s", caveat);
    subject->traits = traits;
    subject->implied_conventions = implied_conventions;
    subject->momentum = momentum;
}

NC_EXPORT void normcheck_note_inferred(nc_registry *registry, const char *reading,
                                       const char *declaration, const char *task_call,
                                       const char *fallback) {
    Inferred *inferred = &last_subject(registry)->inferred;
    SET_TEXT(inferred->reading, "%s", reading);
    SET_TEXT(inferred->declaration, "%s", declaration);
    SET_TEXT(inferred->task_call, "%s", task_call);
    SET_TEXT(inferred->fallback, "%s", fallback);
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
