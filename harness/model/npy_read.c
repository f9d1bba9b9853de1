#include "model/npy_read.h"

#include <string.h>

#include "model/strided_copy.h"
#include "model/sweep.h"

/* NumPy's own reader stops at 10,000. */
enum { LONGEST_HEADER = 1 << 16 };

typedef struct {
    Text descr, order, shape;
} Header;

static bool find_header(Bytes file, Pool *pool, const char **header, size_t *start, Error *error) {
    const unsigned char *bytes = (const unsigned char *)file.data;
    if (file.size >= 2 && memcmp(bytes, "PK", 2) == 0)
        return FAIL(error,
                    "it is a zip archive, as numpy.savez and torch.save write; use numpy.save");
    if (file.size >= 1 && bytes[0] == 0x80)
        return FAIL(error, "it is a pickle, which normcheck never loads; use numpy.save");
    if (!file.size || memcmp(bytes, "\x93NUMPY", MIN(file.size, 6)) != 0)
        return FAIL(error, "it is not a .npy file; write it with numpy.save");
    if (file.size < 12)
        return FAIL(error, "it is truncated in its header; write it again");
    if (bytes[6] < 1 || bytes[6] > 3)
        return FAIL(error, "it is of .npy version %d; write version 1, 2 or 3", bytes[6]);
    size_t preamble = bytes[6] == 1 ? 10 : 12;
    size_t length = 0;
    for (size_t at = preamble; at-- > 8;)
        length = length << 8 | bytes[at];
    *start = preamble + length;
    if (*start > file.size || length > LONGEST_HEADER)
        return FAIL(error, "it is truncated in its header, or that is over 64 KiB; write it again");
    char *text = pool_zeros(pool, 1, length + 1);
    *header = text ? memcpy(text, bytes + preamble, length) : NULL;
    return text || FAIL(error, "out of memory");
}

/* The text of a key's value in the header's Python dictionary, without quotes or brackets. */
static bool find_value(const char *header, const char *key, Text *value) {
    const char *at = strstr(header, key);
    if (!at || (at = strchr(at, ':')) == NULL)
        return false;
    at += 1 + strspn(at + 1, " ");
    const char *end = *at == '(' ? ")" : *at == '\'' || *at == '"' ? "'\"" : ", }";
    at += *end != ',';
    SET_TEXT(value->text, "%.*s", (int)strcspn(at, end), at);
    return at[strcspn(at, end)] != '\0';
}

static bool read_dtype(const char *descr, NpyArray *array, bool *swapped, Error *error) {
    static const struct {
        const char *code;
        Dtype dtype;
    } CODES[] = {{"f8", F64},  {"f4", F32},  {"f2", F16},  {"V2", BF16}, {"u2", BF16}, {"i2", BF16},
                 {"i1", INT8}, {"u1", INT8}, {"V1", INT8}, {"f1", INT8}, {"b1", BOOL}};
    const char *code = descr + (*descr && strchr("<>|=", *descr));
    *swapped = *descr == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<');
    for (int i = 0; i < COUNT_OF(CODES); i++)
        if (strcmp(code, CODES[i].code) == 0) {
            array->dtype = CODES[i].dtype;
            array->raw = array->dtype == BF16 || (array->dtype == INT8 && *code != 'i');
            return true;
        }
    if (*code == 'O')
        return FAIL(
            error,
            "it holds pickled objects, which normcheck never loads; save an array of floats");
    return FAIL(
        error, "its dtype '%.40s' is none of f64, f32, f16, bf16 and those of one byte; convert it",
        descr);
}

static bool read_shape(const char *text, Shape *shape, Error *error) {
    Text digits = {""};
    for (const char *at = text; *at; at++)
        if (*at != 'L') /* Python 2's long */
            APPEND(digits.text, "%c", *at);
    Text tuple = short_text("(%s)", digits.text);
    *shape = (Shape){0};
    return !*digits.text || parse_shape(tuple.text, shape, error);
}

static void copy_data(const char *from, bool fortran, bool swapped, NpyArray *array) {
    size_t size = DTYPES[array->dtype].size;
    nc_tensor layout = {.rank = array->shape.rank};
    int64_t count = 1;
    for (int step = 0; step < layout.rank; step++) {
        int axis = fortran ? step : layout.rank - 1 - step;
        layout.shape[axis] = array->shape.dims[axis];
        layout.strides[axis] = count;
        count *= layout.shape[axis];
    }
    strided_gather(&layout, size, from, array->data);
    char *element = array->data;
    for (int64_t i = 0; swapped && i < count; i++, element += size)
        for (size_t at = 0; at < size / 2; at++) {
            char byte = element[at];
            element[at] = element[size - 1 - at];
            element[size - 1 - at] = byte;
        }
}

bool npy_parse(Bytes file, Pool *pool, NpyArray *array, Error *error) {
    const char *text = NULL;
    size_t start = 0;
    Header header;
    bool swapped = false;
    if (!find_header(file, pool, &text, &start, error))
        return false;
    if (!find_value(text, "descr", &header.descr) ||
        !find_value(text, "fortran_order", &header.order) ||
        !find_value(text, "shape", &header.shape) ||
        (strcmp(header.order.text, "True") != 0 && strcmp(header.order.text, "False") != 0))
        return FAIL(error, "its header is damaged; write it again with numpy.save");
    if (!read_dtype(header.descr.text, array, &swapped, error) ||
        !read_shape(header.shape.text, &array->shape, error))
        return false;
    int64_t bytes =
        shape_product(&array->shape, 0, array->shape.rank) * (int64_t)DTYPES[array->dtype].size;
    if ((size_t)bytes != file.size - start)
        return FAIL(error, "it %s: its shape needs %s bytes of data, and it has %s; write it again",
                    (size_t)bytes > file.size - start ? "is truncated" : "is too long",
                    count_text(bytes).text, count_text((int64_t)(file.size - start)).text);
    array->data = pool_take(pool, bytes, 1);
    if (array->data)
        copy_data(file.data + start, *header.order.text == 'T', swapped, array);
    return array->data || FAIL(error, "out of memory");
}
