#include "model/npy_write.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static void put_header(FILE *file, const Shape *shape, size_t size) {
    enum { PREAMBLE = 10, ALIGNMENT = 64 };
    char header[384];
    SET_TEXT(header, "{'descr': '%cf%zu', 'fortran_order': False, 'shape': (",
             __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>', size);
    for (int axis = 0; axis < shape->rank; axis++)
        APPEND(header, "%" PRId64 ", ", shape->dims[axis]);
    APPEND(header, "), }");
    int length = (PREAMBLE + (int)strlen(header) + ALIGNMENT) / ALIGNMENT * ALIGNMENT - PREAMBLE;
    fprintf(file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, length % 256, length / 256, length - 1, header);
}

bool npy_write(const char *path, const Shape *shape, Dtype dtype, const void *data, Error *error) {
    FILE *file = fopen(path, "we");
    if (!file)
        return FAIL(error, "cannot write %s: %s", path, strerror(errno));
    size_t count = (size_t)shape_product(shape, 0, shape->rank);
    put_header(file, shape, DTYPES[dtype == BF16 ? F32 : dtype].size);
    if (dtype != BF16)
        fwrite(data, DTYPES[dtype].size, count, file);
    for (size_t i = 0; dtype == BF16 && i < count; i++) {
        uint32_t bits = (uint32_t)((const uint16_t *)data)[i] << 16;
        fwrite(&bits, sizeof bits, 1, file);
    }
    bool written = !ferror(file);
    return (!fclose(file) && written) || FAIL(error, "cannot write %s: %s", path, strerror(errno));
}
