/* The JSON report is a stored format: within a version, keys are only ever added. */
#ifndef REPORTS_JSON_H
#define REPORTS_JSON_H

#define REPORT_FORMAT "normcheck-report"
enum { REPORT_FORMAT_VERSION = 1 };

#endif
