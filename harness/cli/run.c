#include "cli/session.h"

ExitCode command_run(const Options *options, Error *error) {
    Session session;
    ExitCode code = EXIT_USAGE;
    if (session_open(&session, options, options->operand_count, error)) {
        for (int i = 0; i < session.roster.count; i++)
            session_check(&session, i, &options->request);
        code = session_report(&session, write_console, error);
    }
    session_close(&session);
    return code;
}
