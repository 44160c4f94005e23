/* Virtual sites: rows without mass, which follow their parents and pass their forces on to them. To the other
 * forces a site is an atom like any other, and no integrator touches it. Nothing here needs a message. */

#include <stdlib.h>

#include "forces/module.h"
#include "forces/sites/site_kernels.h"
#include "model/site_groups.h"

typedef struct {
    Device *device;
    const Lists *lists;
    SiteArguments arguments;
} Sites;

/* `row` is as docs/file-format.md gives it. */
static SiteRule rule_of(Style style, const double *row) {
    if (style == STYLE_SITE_OUT_OF_PLANE)
        return (SiteRule){.origin = {row[0], row[1]}, .x = {1}, .y = {0, 1}, .at.z = row[2], .style = style};
    SiteRule rule = {.style = style};
    memcpy(rule.origin, row, sizeof rule.origin);
    if (style == STYLE_SITE_LOCAL) {
        memcpy(rule.x, row + 3, sizeof rule.x);
        memcpy(rule.y, row + 6, sizeof rule.y);
        rule.at = vec3d(row[9], row[10], row[11]);
    }
    return rule;
}

/* Joins the styles' tables into one, and notes where each begins. */
static const SiteRule *upload_rules(Device *device, const Model *model, int first_row[STYLE_COUNT]) {
    SiteRule *rules = NULL;
    int count = 0;
    for (int style = STYLE_FIRST_SITE; style < STYLE_COUNT; style++) {
        const ParameterTable *table = &model->parameters[style];
        first_row[style] = count;
        rules = reallocate(rules, (size_t)count + table->rows, sizeof *rules);
        for (int n = 0; n < table->rows; n++)
            rules[count++] = rule_of((Style)style, table->values + (size_t)n * table->width);
    }
    const SiteRule *uploaded = device_upload(device, rules, count, sizeof *rules);
    free(rules);
    return uploaded;
}

static void *create(const ForceContext *context) {
    Device *device = context->device;
    const Model *model = context->model;
    if (!model_sites(model))
        return NULL;
    int first_row[STYLE_COUNT] = {0}, levels = 1;
    const SiteRule *rules = upload_rules(device, model, first_row);
    KindTerm *terms = allocate(model->kind_count, sizeof *terms);
    for (int n = 0; n < model->kind_count; n++) {
        terms[n] = model->kinds[n].site;
        terms[n].row += first_row[terms[n].style];
        levels = greater(levels, model->kinds[n].site_level + 1);
    }
    Sites *sites = allocate(1, sizeof *sites);
    *sites = (Sites){.device = device,
                     .lists = context->lists,
                     .arguments = {.terms = device_upload(device, terms, model->kind_count, sizeof *terms),
                                   .rules = rules,
                                   .kinds = context->field->tables.kinds,
                                   .levels = levels,
                                   .fixed_per_force = context->field->tables.fixed_per_force}};
    free(terms);
    return sites;
}

static void plan(void *self, double max_displacement) {
    (void)max_displacement;
    Sites *sites = self;
    sites->arguments.atoms = sites->lists->view.atoms;
}

static void place(void *self) {
    Sites *sites = self;
    enter_phase(sites->device, PHASE_INTEGRATE);
    SiteArguments *arguments = &sites->arguments;
    for (arguments->level = 0; arguments->level < arguments->levels; arguments->level++)
        LAUNCH(sites->device, place_site, arguments, arguments->atoms.capacity);
}

static void spread_forces(void *self) {
    Sites *sites = self;
    enter_phase(sites->device, PHASE_BONDED);
    SiteArguments *arguments = &sites->arguments;
    for (arguments->level = arguments->levels - 1; arguments->level >= 0; arguments->level--)
        LAUNCH(sites->device, spread_site, arguments, arguments->atoms.capacity);
}

const ForceModule site_module = {
    .create = create, .plan = plan, .stages = {[STAGE_COMPLETE] = spread_forces}, .follow_atoms = place};
