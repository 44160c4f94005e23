/* `slabmd generate`: each rank makes its share of a standard system, and rank 0 writes them in turn. */
#include <stdlib.h>

#include "app/cli/commands.h"
#include "app/engine_options.h"
#include "app/report/setup.h"
#include "app/report/terminal.h"
#include "app/run/job.h"
#include "app/run/load.h"
#include "app/run/outputs.h"
#include "app/run/overrides.h"
#include "comm/comm.h"
#include "model/ewald.h"

typedef struct {
    Order order;
    uint64_t seed;
    Outputs outputs;
} GenerateRequest;

#define FIELD(name) .offset = offsetof(GenerateRequest, name)

// clang-format off
static const Option options[] = {
    {"-o", "FILE", OPTION_TEXT, FIELD(outputs.paths[OUTPUT_SYSTEM]), "the system file to write; it may replace another"},
    {"--output", "FILE", OPTION_TEXT, FIELD(outputs.paths[OUTPUT_SYSTEM]), "the same"},
    {"--atoms", "N", OPTION_INTEGER, FIELD(order.atoms), "rounded to what the kind allows", 1, MAX_ATOMS},
    {"--density", "D", OPTION_POSITIVE, FIELD(order.density),
     "atoms per sigma^3 (disks: sigma^2), or g/cm^3; of the liquid in a droplet or slab", .most = 1e6},
    {"--temperature", "T", OPTION_REAL, FIELD(order.temperature), "of the velocities, and of a thermostat", 0, 1e6},
    {"--seed", "N", OPTION_SEED, FIELD(seed), "of the velocities (default: 1)"},
    {"--overwrite", NULL, OPTION_FLAG, FIELD(outputs.overwrite), "let it replace a file of another kind"},
    {0}};
// clang-format on

const Syntax generate_syntax = {.name = "generate",
                                .summary = "make a standard system, such as lj, chain or water",
                                .description =
                                    "Writes a system file that is ready to run. KIND is one of:\n"
                                    "  lj        a Lennard-Jones crystal that melts\n"
                                    "  chain     a Kremer-Grest polymer melt\n"
                                    "  droplet   a drop off centre in a long box, to show load balancing\n"
                                    "  slab      a liquid film in its vapour\n"
                                    "  disks     a Lennard-Jones fluid in two dimensions\n"
                                    "  copper    a hot crystal with an embedded-atom potential\n"
                                    "  water     rigid water with PME\n"
                                    "  brine     the same with sodium chloride",
                                .examples = "  slabmd generate lj --atoms 256000 -o lj256k.h5\n"
                                            "  slabmd generate water --seed 7 -o water.h5\n",
                                .operand = "KIND",
                                .least_operands = 1,
                                .most_operands = 1,
                                .groups = {{.title = "Options", .options = options}}};

bool generate_command(const Comm *comm, int count, char *const *arguments, Error *error) {
    GenerateRequest request = {.order.temperature = -1, .seed = 1};
    Operands operands = {0};
    if (options_parse(&generate_syntax, count, arguments, &request, &operands, error) &&
        !request.outputs.paths[OUTPUT_SYSTEM])
        error_set(error, STATUS_INPUT, "generate needs -o FILE");
    request.order.kind = operands.words[0];
    request.order.has_temperature = request.order.temperature >= 0;
    Model model;
    Share share;
    if (outputs_reserve(&request.outputs, comm, error) &&
        load_generated(comm, request.order, (int[]){1, 1, 1}, request.seed, &model, &share, error)) {
        if (write_shares(comm, &request.outputs, OUTPUT_SYSTEM, &model, &share, NULL, error) &&
            ewald_choose(&model, error)) {
            show_model(&model);
            say("Wrote        %s\n", printable(request.outputs.paths[OUTPUT_SYSTEM]));
        }
        free(share.atoms);
        model_destroy(&model);
    }
    outputs_release(&request.outputs);
    return error->status == STATUS_OK;
}
