/* The parts of the console summary that other views use too. */
#pragma once

#include "reports/report.h"
#include "reports/terminal.h"

Writer write_console;

void console_heading(FILE *file, const Run *run);
void console_labelled(FILE *file, const char *label, const char *text);

/* The failures, what was not checked, and the verdict. */
void console_findings(FILE *file, const Run *run, const Palette *color);
void console_verdict(FILE *file, const Run *run, const Palette *color);
void console_group(FILE *file, const SubjectRun *subject, const FailureGroup *group,
                   const Palette *color);
