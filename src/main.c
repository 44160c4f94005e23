/* Finds the command, starts MPI, runs the command, and reports its error once. Help and version need no MPI,
 * so they work on a login node where it cannot start. */
#include <fenv.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/cli/commands.h"
#include "app/cli/suggestion.h"
#include "app/machine.h"
#include "app/report/provenance.h"
#include "app/report/setup.h"
#include "app/report/terminal.h"
#include "app/run/stops.h"
#include "base/text.h"
#include "comm/world.h"

typedef struct {
    const Syntax *syntax;
    bool (*execute)(const Comm *comm, int count, char *const *arguments, Error *error);
} Command;

static const Command commands[] = {{&run_syntax, run_command},
                                   {&minimize_syntax, minimize_command},
                                   {&generate_syntax, generate_command},
                                   {&info_syntax, info_command},
                                   {&bench_syntax, bench_command}};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static const Command *find_command(const char *name) {
    for (int n = 0; n < COMMAND_COUNT; n++)
        if (strcmp(name, commands[n].syntax->name) == 0)
            return &commands[n];
    return NULL;
}

static void print_overview(void) {
    printf("slabmd: molecular dynamics by domain decomposition, on GPUs or CPUs\n\n"
           "Usage: [mpirun -n RANKS] slabmd COMMAND ARGUMENT... [options]\n\nCommands:\n");
    for (int n = 0; n < COMMAND_COUNT; n++)
        printf("  %-10s %s\n", commands[n].syntax->name, commands[n].syntax->summary);
    printf("\n'slabmd COMMAND --help' lists a command's options, and 'slabmd --version' shows the build.\n"
           "Exit status: 0 done or stopped cleanly, 1 the machine failed, 2 bad option or input, 3 unsound,\n"
           "4 a minimisation did not converge.\n\n"
           "Examples:\n"
           "  slabmd generate lj --atoms 32000 -o lj.h5\n"
           "  mpirun -n 4 slabmd lj.h5 --steps 2000        \"run\" may be left out\n"
           "  mpirun -n 4 slabmd bench\n");
}

static bool has_argument(int argc, char **argv, const char *wanted) {
    for (int n = 1; n < argc && strcmp(argv[n], "--") != 0; n++)
        if (strcmp(argv[n], wanted) == 0)
            return true;
    return false;
}

/* Before MPI starts, only the launcher's variables can tell. */
static bool is_first_copy(void) {
    const char *rank = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("PMIX_RANK");
    return !rank || strcmp(rank, "0") == 0;
}

/* True if help or the version was all that was asked for. */
static bool answer_query(int argc, char **argv) {
    bool help_first = argc > 1 && strcmp(argv[1], "help") == 0;
    bool help = help_first || has_argument(argc, argv, "--help") || has_argument(argc, argv, "-h");
    if (!help && !has_argument(argc, argv, "--version"))
        return false;
    if (!is_first_copy())
        return true;
    const Command *command = find_command(argv[help_first && argc > 2 ? 2 : 1]);
    if (!help)
        show_build();
    else if (command || (argc > 2 && !help_first))
        options_print_help(command ? command->syntax : &run_syntax, stdout);
    else
        print_overview();
    return true;
}

/* A first word that names no command is the system file of `run`, unless it is plainly not a file. */
static bool check_first_word(const char *word, Error *error) {
    if (word[0] == '-' || strpbrk(word, "./") || access(word, F_OK) == 0)
        return true;
    Suggestion suggestion = {.typed = word};
    for (int n = 0; n < COMMAND_COUNT; n++)
        suggestion_consider(&suggestion, commands[n].syntax->name);
    if (suggestion.best)
        return error_set(error, STATUS_INPUT, "no command or file '%.200s'; did you mean 'slabmd %s'?", word,
                         suggestion.best);
    return error_set(error, STATUS_INPUT, "no command or file '%.200s'; see 'slabmd --help'", word);
}

static bool execute(const Comm *world, const Command *named, int argc, char **argv, Error *error) {
    if (argc < 2)
        error_set(error, STATUS_INPUT, "give a command or a system file; see 'slabmd --help'");
    else if (!named)
        check_first_word(argv[1], error);
    if (!comm_agree(world, error))
        return false;
    return named ? named->execute(world, argc - 2, argv + 2, error)
                 : run_command(world, argc - 1, argv + 1, error);
}

int main(int argc, char **argv) {
    Error error = {0};
    bool speaks = true;
    Comm world = {0};
    provenance_note(argc, argv);
    /* Linking with fast math, or with a library built so, makes the processor flush tiny numbers to zero. */
    if (fesetenv(FE_DFL_ENV) != 0)
        fail_machine("cannot set the processor's rules for floating-point numbers");
    signal(SIGXFSZ, SIG_IGN); /* a file over its quota is then a failed write, which is reported */
    if (!answer_query(argc, argv)) {
        const Command *named = argc > 1 ? find_command(argv[1]) : NULL;
        bool can_stop = !named || named->execute == run_command || named->execute == minimize_command;
        if (can_stop)
            stops_listen();
        if (can_stop || named->execute == bench_command)
            machine_prepare(argc, argv);
        if (comm_init(&argc, &argv, &world, &error, &speaks)) {
            terminal_join(&world);
            execute(&world, named, argc, argv, &error);
        }
    }
    terminal_flush(&error);
    if (error.status != STATUS_OK && speaks) {
        text_make_printable(error.message);
        fprintf(stderr, "slabmd: %s\n", error.message);
    }
    comm_destroy(&world);
    return (int)error.status;
}
