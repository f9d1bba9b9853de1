#include "core/closeup.h"

void closeup_repair(Closeup *closeup) {
    FOR_EACH_ROLE (role, ALL_ROLES)
        closeup->of[role].listed = MIN(MAX(closeup->of[role].listed, 0), MOST_LISTED);
    ErrorMap *map = &closeup->map;
    map->role = (unsigned)map->role < ROLE_COUNT ? map->role : Y;
    map->cell_rows = MIN(MAX(map->cell_rows, 0), MAP_ROWS);
    map->cell_cols = MIN(MAX(map->cell_cols, 0), MAP_COLS);
    closeup->pattern[sizeof closeup->pattern - 1] = '\0';
}
