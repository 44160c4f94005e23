/* A message of over a gibibyte, from a rank to itself. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/memory.h"
#include "comm/world.h"

static const size_t GIBIBYTE = (size_t)1 << 30;

static void a_long_message_fits_into_room_for_more(void **state) {
    (void)state;
    size_t bytes = GIBIBYTE + 5, room = 2 * GIBIBYTE + 9;
    Comm world;
    assert_true(comm_init(NULL, NULL, &world, &(Error){0}, &(bool){false}));
    char *sent = allocate(bytes, 1), *received = allocate(room, 1);
    sent[0] = sent[bytes - 1] = 7;
    Requests *requests = requests_create(&world);
    comm_start_receive(requests, received, room, 0);
    comm_start_send(requests, sent, bytes, 0);
    for (int tries = 0; !comm_advance(requests); tries++)
        assert_true(tries < 1000000);
    assert_true(received[0] == 7 && received[bytes - 1] == 7 && received[bytes] == 0);
    requests_destroy(requests);
    free(sent);
    free(received);
    comm_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_long_message_fits_into_room_for_more)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
