/* What the host decides about tiles (tiles.cuh): the formula, its constants, the layout and the room. */
#include "tiles.cuh"

namespace gpu {
namespace {

/* GROMACS's force switch adds x^2 (a + b x) to each power's force, where x is the way beyond its start. The
 * quick formula gives r^-12 the addition of r^-6, times r^-6. This is the most by which that changes the
 * force of a unit repulsion. */
double folding_error(const PairModel &model) {
    const ForceSwitch &twelve = model.force_switch[0], &six = model.force_switch[1];
    double worst = 0;
    for (int n = 1; n < 32; n++) {
        double x = (sqrt(model.cutoff2) - six.start) * n / 32;
        double folded = pow(six.start + x, -6) * (six.bend[0] + six.bend[1] * x);
        worst = fmax(worst, x * x * fabs(folded - (twelve.bend[0] + twelve.bend[1] * x)));
    }
    return worst;
}

/* Whether the screening exceeds Coulomb's force everywhere beyond the cutoff, and is positive within. */
bool screening_cuts_off(const PairModel &model) {
    for (double r = 0.01; r < 1e4; r *= 1.01) {
        double r2 = r * r * model.coulomb_cutoff2, screening = 0;
        for (int n = SHORT_SCREENING - 1; n >= 0; n--)
            screening = screening * r2 + model.screening[n];
        if (screening < (r < 1 ? 0 : (1 - 1e-6) * pow(r2, -1.5)))
            return false;
    }
    return true;
}

FormulaName choose_formula(const PairModel &model, const LjPair *lj, const float *cutoffs2) {
    bool has_one_cutoff = true;
    double repulsion = 0;
    for (int n = 0; n < model.type_count * model.type_count; n++) {
        has_one_cutoff = has_one_cutoff && cutoffs2[n] == model.cutoff2;
        repulsion = fmax(repulsion, fabs(lj[n].repulsion));
    }
    if (model.screening_terms == CONSTANT_SCREENING && model.lj_form != LJ_GENERAL)
        return CONSTANT_FIELD;
    if (model.screening_terms != SHORT_SCREENING || !has_one_cutoff || !screening_cuts_off(model))
        return ANY_FORMULA;
    if (model.lj_switch == SWITCH_FORCE_GROMACS && folding_error(model) * repulsion * FIXED_PER_UNIT < 0.25)
        return EWALD_SWITCHED;
    return model.lj_switch == SWITCH_NONE ? EWALD_CUT : ANY_FORMULA;
}

TileUnits units_for(const PairModel &model, double length) {
    TileUnits units = {};
    units.length = float(length);
    units.cutoff2 = float(model.cutoff2 / length / length);
    units.cutoff = sqrtf(units.cutoff2);
    units.handicap = float((model.cutoff2 - model.coulomb_cutoff2) / length / length);
    units.charge_product = float(model.charge_product / length / length);
    /* Rounding must not leave a force just beyond the cutoff, where it would count only if a list happened to
     * hold the pair. So the screening is raised by as much as floats can lose of it there. */
    double doubt = 0;
    for (int n = SHORT_SCREENING - 1; n >= 0; n--) {
        doubt += 0x1p-23 * fabs(model.screening[n]) * pow(model.coulomb_cutoff2, n);
        units.screening[n] = float(-(model.screening[n] + (n ? 0 : doubt)) * pow(length, 2 * n + 3));
    }
    const ForceSwitch &six = model.force_switch[1];
    units.switch_start = float(six.start / length);
    units.switch_bend[0] = float(six.bend[0] * pow(length, 9));
    units.switch_bend[1] = float(six.bend[1] * pow(length, 10));
    return units;
}

} // namespace

TileList::TileList(Device *on, const PairModel &model, Grains in) : PairList(on, in) {
    groups.are_in_order = true;
    size_t pairs = size_t(model.type_count) * model.type_count;
    auto *lj = static_cast<LjPair *>(device_fetch(device, model.lj, pairs, sizeof(LjPair)));
    auto *cutoffs2 = static_cast<float *>(device_fetch(device, model.lj_cutoff2, pairs, sizeof(float)));
    double length = grains.grain / TileUnits::GRAIN;
    formula = choose_formula(model, lj, cutoffs2);
    units = units_for(model, length);
    for (size_t n = 0; n < pairs; n++)
        lj[n] = {float(lj[n].repulsion * pow(length, -13)), float(lj[n].attraction * pow(length, -7))};
    units.lj = static_cast<const LjPair *>(device_upload(device, lj, pairs, sizeof(LjPair)));
    arrays.shortening =
        model.types_without_lj ? 0.9999f * (sqrtf(model.cutoff2) - sqrtf(model.coulomb_cutoff2)) : -1.0f;
    tuning().group_size = [](double /* atoms */, double /* neighbours */) { return TILE; };
    /* In picoseconds on an H200. */
    tuning().pruned = 0.82f;
    tuning().build_per_neighbour = 0.6f;
    tuning().build_per_atom = 650.0f;
    tuning().build_per_rebuild = 3.5e7f;
    tuning().filling_atoms = 0;
    free(lj);
    free(cutoffs2);
}

TileList::~TileList() {
    for (const Buffer &buffer : {heads, candidates, skips})
        device_release(device, buffer.data);
    device_release(device, units.lj);
}

void TileList::choose_layout(const ForceView &view, double neighbours, double per_tile) {
    bool is_quick = formula == EWALD_CUT || formula == EWALD_SWITCHED;
    if (neighbours >= view.atoms.capacity) { /* a tiny system, which is quickest in many short batches */
        layout = DEEP_LAYOUT;
        arrays.room = arrays.wide_room = TILE + DeepLayout::THREADS;
    } else if (is_uneven || view.atoms.capacity / TILE < 20 * multiprocessors()) {
        layout = SMALL_LAYOUT;
        arrays.room = SmallLayout::ROOM;
        arrays.wide_room = SmallLayout::THREADS;
    } else {
        auto batches_with = [&](int room) { return ceil(per_tile / (0.95 * room)); };
        bool needs_no_more = batches_with(ShallowLayout::ROOM) == batches_with(DeepLayout::ROOM);
        layout = is_quick && needs_no_more ? SHALLOW_LAYOUT : DEEP_LAYOUT;
        arrays.room = layout == SHALLOW_LAYOUT ? ShallowLayout::ROOM : DeepLayout::ROOM;
        arrays.wide_room = 2 * DeepLayout::THREADS;
    }
}

void TileList::plan(const ForceView &view, double neighbours) {
    BuildCounts wanted = plan_groups(view);
    /* The members reach as far as one atom would if its radius were longer by that of a ball of 24. */
    double per_tile = 0.5 * fmin(pow(cbrt(neighbours) + cbrt(24.0), 3), view.atoms.capacity) + TILE;
    int room = arrays.room;
    is_uneven |= per_tile < 0.6 * room && wanted.taken[ZONE_HOME] > 1.2 * groups.slots[ZONE_HOME];
    choose_layout(view, neighbours, per_tile);
    arrays.groups = groups;
    if (room > 2 * arrays.room) { /* what such different batches have taught is of no use */
        batches[ZONE_HOME] = batches[ZONE_HALO] = {};
        wanted = {};
    }

    size_t total = 0;
    for (Zone zone : {ZONE_HOME, ZONE_HALO}) {
        double guess = groups.slots[zone] * fmax(per_tile / (arrays.room - TILE) + 0.4, 1);
        double needed = wanted.taken[zone] ? 1.06 * wanted.taken[zone] + 16 : 0;
        total += arrays.capacity[zone] = groups.slots[zone] ? batches[zone].plan(needed, guess) : 0;
    }
    size_t slots = total * arrays.room + size_t(WARP) * WARP; /* a block reads so many, whatever the room */
    arrays.heads = reserve<BatchHead>(device, &heads, total);
    arrays.candidates = reserve<int>(device, &candidates, slots);
    arrays.skips = reserve<unsigned>(device, &skips, slots);
}

} // namespace gpu
