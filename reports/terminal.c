#include "reports/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/machine.h"
#include "reports/escape.h"

static bool is_terminal(FILE *file) {
    const char *kind = getenv("TERM");
    return isatty(fileno(file)) && !(kind && strcmp(kind, "dumb") == 0);
}

Palette palette_for(FILE *file) {
    const char *no_color = getenv("NO_COLOR");
    if (!is_terminal(file) || (no_color && *no_color))
        return (Palette){"", "", "", "", "", ""};
    return (Palette){"\033[32m", "\033[1;31m", "\033[33m", "\033[1m", "\033[2m", "\033[0m"};
}

ProgressBar progress_open(FILE *file) {
    return (ProgressBar){is_terminal(file) ? file : NULL, 0};
}

/* Lines are kept within the terminal, as a carriage return cannot undo a wrap. */
static int line_width(FILE *file) {
    struct winsize size = {0};
    ioctl(fileno(file), TIOCGWINSZ, &size);
    return size.ws_col ? MIN(size.ws_col, 100) - 1 : 79;
}

void progress_draw(ProgressBar *bar, const char *label, int64_t done, int64_t total,
                   int64_t failed) {
    enum { CELLS = 24 };
    if (!bar->file || seconds_now() - bar->drawn < 0.1)
        return;
    bar->drawn = seconds_now();
    Pool pool = {0};
    Text line = {"["};
    for (int cell = 0; cell < CELLS; cell++)
        APPEND(line.text, "%c", cell * total < done * CELLS ? '#' : '.');
    APPEND(line.text, "] %s/%s", count_text(done).text, count_text(total).text);
    if (failed)
        APPEND(line.text, ", %s failed", count_text(failed).text);
    APPEND(line.text, "  %s", cleaned(&pool, label));
    fprintf(bar->file, "\r%-*.*s\r", line_width(bar->file), line_width(bar->file), line.text);
    fflush(bar->file);
    pool_free(&pool);
}

void progress_clear(ProgressBar *bar) {
    if (bar->file && bar->drawn > 0) {
        fprintf(bar->file, "\r%*s\r", line_width(bar->file), "");
        fflush(bar->file);
    }
    bar->drawn = 0;
}
