
#include "model/shape.h"

#include <inttypes.h>

Text shape_text(const Shape *shape) {
    Text result = {""};
    for (int axis = 0; axis < shape->rank; axis++)
        APPEND(result.text, "%s%" PRId64, axis ? "x" : "", shape->dims[axis]);
    return result;
}

int64_t shape_product(const Shape *shape, int from, int to) {
    int64_t product = 1;
    for (int axis = from; axis < to; axis++)
        product *= shape->dims[axis];
    return product;
}
