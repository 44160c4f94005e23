#include "forces/sites/sites.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/site_groups.h"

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

Sites *sites_create(Device *device, const Model *model, const ForceField *field) {
    if (!model_sites(model))
        return NULL;
    int first_row[STYLE_COUNT] = {0};
    const SiteRule *rules = upload_rules(device, model, first_row);
    KindTerm *terms = allocate(model->kind_count, sizeof *terms);
    for (int n = 0; n < model->kind_count; n++) {
        terms[n] = model->kinds[n].site;
        terms[n].row += first_row[terms[n].style];
    }
    Sites *sites = allocate(1, sizeof *sites);
    *sites = (Sites){.device = device,
                     .arguments = {.terms = device_upload(device, terms, model->kind_count, sizeof *terms),
                                   .rules = rules,
                                   .fixed_per_force = field->tables.fixed_per_force}};
    free(terms);
    return sites;
}

void sites_plan(Sites *sites, const AtomArrays *atoms, double max_displacement) {
    if (!sites)
        return;
    sites->arguments.atoms = *atoms;
    sites->arguments.stale2 = (float)(max_displacement * max_displacement);
    sites->arguments.spread_force =
        device_reserve(sites->device, &sites->spread_force, atoms->capacity * sizeof(Vec));
}

static void launch(Sites *sites, Kernel kernel, Phase phase) {
    if (!sites)
        return;
    enter_phase(sites->device, phase);
    device_launch(sites->device, kernel, &sites->arguments, sizeof sites->arguments,
                  sites->arguments.atoms.capacity);
}

void place_sites(Sites *sites) {
    launch(sites, KERNEL_place_site, PHASE_INTEGRATE);
}

void spread_site_forces(Sites *sites) {
    launch(sites, KERNEL_spread_site, PHASE_BONDED);
}

void measure_sites(Sites *sites) {
    launch(sites, KERNEL_measure_site, PHASE_MEASURE);
}
