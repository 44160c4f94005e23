/* The program's commands. Each is collective, gets the arguments after its name, and fails alike on all
 * ranks. */
#ifndef SLABMD_APP_CLI_COMMANDS_H
#define SLABMD_APP_CLI_COMMANDS_H

#include "app/cli/options.h"
#include "comm/comm.h"

bool run_command(const Comm *comm, int count, char *const *arguments, Error *error);
bool minimize_command(const Comm *comm, int count, char *const *arguments, Error *error);
bool generate_command(const Comm *comm, int count, char *const *arguments, Error *error);
bool info_command(const Comm *comm, int count, char *const *arguments, Error *error);
bool bench_command(const Comm *comm, int count, char *const *arguments, Error *error);

extern const Syntax run_syntax, minimize_syntax, generate_syntax, info_syntax, bench_syntax;

#endif
