#include "cli/check_subject.h"
#include "cli/commands/commands.h"
#include "reports/console.h"

ExitCode command_run(const Options *options, Error *error) {
    Session session;
    ExitCode code = EXIT_USAGE;
    if (session_open(&session, options, error) &&
        session_load(&session, options->operand_count, error)) {
        for (int i = 0; i < session.subjects.count; i++)
            check_subject(&session, i, options->suite.entries);
        code = session_report(&session, write_console, error);
    }
    session_close(&session);
    return code;
}
