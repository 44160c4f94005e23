/* SHAKE, RATTLE and SETTLE on single groups. */
#include "physics_checks.h"

#include "physics/constraints.h"

enum { SIZE = MAX_GROUP_CONSTRAINTS, TRIALS = 200 };

typedef struct {
    Body body;
    Vec3d at[MAX_GROUP_ATOMS];
} Group;

static Vec3d any_vector(double reach) {
    return vec3d(any_between(-reach, reach), any_between(-reach, reach), any_between(-reach, reach));
}

/* Stars of one to four arms, and for shape 4 the triangle of water. */
static Group make_group(int shape) {
    const Vec3d corners[] = {{0, 0, 0}, {1, 1, 1}, {1, -1, -1}, {-1, 1, -1}, {-1, -1, 1}};
    Group group = {.body = {.constraints = shape == 4 ? 3 : shape + 1, .triangle = shape == 4}};
    for (int atom = 0; atom < (shape == 4 ? 3 : shape + 2); atom++) {
        group.at[atom] = vec3d_scale(shape == 4 ? 0.6 : any_between(0.5, 0.7), corners[atom]);
        group.body.inverse_mass[atom] = atom == 0 ? 1.0 / 16 : shape == 4 ? 1 : any_between(0.5, 1);
    }
    Vec3d bond[SIZE];
    along_constraints(&group.body, SIZE, group.at, bond);
    for (int k = 0; k < SIZE; k++)
        group.body.length[k] = sqrt(vec3d_dot(bond[k], bond[k]));
    return group;
}

static Group jolted(Group group, double reach) {
    for (int atom = 0; atom < MAX_GROUP_ATOMS; atom++)
        group.at[atom] = vec3d_step(group.at[atom], 1, any_vector(reach));
    return group;
}

/* Constraint forces are internal and central, so what they change has no momentum and no moment. */
static void check_internal(const Group *group, const Vec3d *before, const Vec3d *after) {
    Vec3d momentum = {0, 0, 0}, moment = {0, 0, 0};
    for (int atom = 0; atom < MAX_GROUP_ATOMS && group->body.inverse_mass[atom] > 0; atom++) {
        Vec3d impulse = vec3d_scale(1 / group->body.inverse_mass[atom], vec3d_sub(after[atom], before[atom]));
        momentum = vec3d_step(momentum, 1, impulse);
        moment = vec3d_step(moment, 1, vec3d_cross(group->at[atom], impulse));
    }
    assert_near(sqrt(vec3d_dot(momentum, momentum) + vec3d_dot(moment, moment)), 0, 1e-12);
}

static void shake_restores_the_lengths(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        Group old = make_group(trial % 5), moved = jolted(old, 0.1), solved = moved;
        assert_true(shake(&old.body, SIZE, old.at, solved.at));
        Vec3d bond[SIZE];
        along_constraints(&old.body, SIZE, solved.at, bond);
        for (int k = 0; k < SIZE; k++)
            assert_near(sqrt(vec3d_dot(bond[k], bond[k])), old.body.length[k], SHAKE_TOLERANCE);
        check_internal(&old, moved.at, solved.at);
    }
}

static void settle_agrees_with_shake(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        Group old = make_group(4), shaken = jolted(old, 0.1), settled = shaken;
        assert_true(shake(&old.body, WATER_SIZE, old.at, shaken.at));
        assert_true(settle(&old.body, old.at, settled.at));
        for (int atom = 0; atom < 3; atom++) {
            Vec3d apart = vec3d_sub(settled.at[atom], shaken.at[atom]);
            assert_near(sqrt(vec3d_dot(apart, apart)), 0, 10 * SHAKE_TOLERANCE);
        }
    }
}

static void rattle_stops_all_stretching(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        Group group = make_group(trial % 5), before = jolted(group, 1), after = before;
        rattle(&group.body, SIZE, group.at, after.at);
        Vec3d bond[SIZE], rate[SIZE];
        along_constraints(&group.body, SIZE, group.at, bond);
        along_constraints(&group.body, SIZE, after.at, rate);
        for (int k = 0; k < SIZE; k++)
            assert_near(vec3d_dot(bond[k], rate[k]), 0, 1e-12);
        check_internal(&group, before.at, after.at);
    }
}

static void solvers_own_up_to_the_impossible(void **state) {
    (void)state;
    Group old = make_group(4), shaken = old;
    shaken.at[1] = vec3d_step(old.at[1], 3, vec3d_cross(old.at[1], old.at[2])); /* far out of the plane */
    Group settled = shaken;
    assert_false(shake(&old.body, WATER_SIZE, old.at, shaken.at));
    assert_false(settle(&old.body, old.at, settled.at));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shake_restores_the_lengths),
        cmocka_unit_test(settle_agrees_with_shake),
        cmocka_unit_test(rattle_stops_all_stretching),
        cmocka_unit_test(solvers_own_up_to_the_impossible),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
