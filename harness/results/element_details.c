#include "results/element_details.h"

void details_repair(ElementDetails *details) {
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        details->of[tensor].listed = MIN(MAX(details->of[tensor].listed, 0), MOST_LISTED);
    ErrorMap *map = &details->map;
    map->tensor = (unsigned)map->tensor < TENSOR_COUNT ? map->tensor : Y;
    map->cell_rows = MIN(MAX(map->cell_rows, 0), MAP_ROWS);
    map->cell_cols = MIN(MAX(map->cell_cols, 0), MAP_COLS);
    details->pattern[sizeof details->pattern - 1] = '\0';
}
