#include "model/npy_write.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static void put_header(FILE *file, const Shape *shape, const char *code) {
    enum { PREAMBLE = 10, ALIGNMENT = 64 };
    char header[384];
    SET_TEXT(header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
             __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>', code);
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
    const DtypeInfo *format = &DTYPES[dtype];
    if (format->npy_code) {
        put_header(file, shape, format->npy_code);
        fwrite(data, format->size, count, file);
    } else {
        put_header(file, shape, DTYPES[F32].npy_code);
        for (size_t i = 0; i < count; i++) {
            double value = 0;
            dtype_load(dtype, data, (int64_t)i, &value, 1);
            fwrite(&(float){(float)value}, sizeof(float), 1, file);
        }
    }
    bool written = !ferror(file);
    return (!fclose(file) && written) || FAIL(error, "cannot write %s: %s", path, strerror(errno));
}
