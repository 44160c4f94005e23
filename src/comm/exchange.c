/* One round of an exchange. */
#include "comm/exchange.h"

#include "base/clock.h"

static void copy_twins(const Exchange *exchange, const Side *side, Kernel kernel, const int32_t *counts) {
    TwinArguments copy = side->twins;
    copy.counts = counts;
    device_launch(exchange->device, kernel, &copy, sizeof copy, side->twin_count * copy.threads_each);
}

static void copy_out(const Exchange *exchange) {
    copy_twins(exchange, &exchange->out, KERNEL(copy_to_twins), exchange->signals.out_counts);
}

static void copy_in(const Exchange *exchange) {
    copy_twins(exchange, &exchange->in, KERNEL(copy_from_twins), exchange->signals.in_counts);
}

/* ---- Where the devices wait for each other ---- */

/* The other work is in other queues, so the wait can follow at once. It may have to stand behind another
 * queue's, though, and a message that must cross a network should not lose that time. */
static void run_on_device(Exchange *exchange) {
    Device *device = exchange->device;
    bool posts_first = exchange->out.twin_count && device_must_follow_wait(device);
    copy_out(exchange);
    if (posts_first)
        LAUNCH(device, post_messages, &exchange->signals, exchange->peer_count);
    device_launch_wait(device, posts_first ? KERNEL(await_messages) : KERNEL(swap_signals),
                       &exchange->signals, sizeof exchange->signals, exchange->peer_count);
    copy_in(exchange);
}

/* ---- Where the hosts lead ---- */

/* A partner whose memory already holds the message gets an empty one, to say so. A long message travels only
 * once its receiver's MPI has heard of it, so MPI gets a chance to hear before the host turns to other work.
 */
static void send_by_host(Exchange *exchange) {
    const Side *out = &exchange->out, *in = &exchange->in;
    exchange->started = wall_clock();
    for (const Link *link = in->links; link < in->links + in->peer_count; link++)
        comm_start_receive(exchange->requests, link->message, link->room, link->rank);
    for (const Link *link = out->links; link < out->links + out->peer_count; link++)
        comm_start_send(exchange->requests, link->message, link->message ? *link->note : 0, link->rank);
    comm_advance(exchange->requests);
}

static void receive_by_host(Exchange *exchange) {
    Backlog *backlog = &exchange->device->backlog;
    while (backlog->work && !comm_advance(exchange->requests)) {
        if (!backlog->work(backlog->context))
            backlog->work = NULL;
        enter_phase(exchange->device, PHASE_EXCHANGE);
    }
    comm_finish(exchange->requests);
    exchange->seconds = wall_clock() - exchange->started;
    timers_note_message(&exchange->device->timers, exchange->name, exchange->started,
                        exchange->started + exchange->seconds);
    LAUNCH(exchange->device, await_messages, &exchange->signals, exchange->peer_count);
    copy_in(exchange);
}

/* ---- Either ---- */

static void in_exchange_phase(Exchange *exchange, void (*work)(Exchange *)) {
    Phase phase = exchange->device->timers.phase;
    enter_phase(exchange->device, PHASE_EXCHANGE);
    work(exchange);
    enter_phase(exchange->device, phase);
}

void exchange_start(Exchange *exchange, const int32_t *counts) {
    if (!exchange_has_peers(exchange))
        return;
    exchange->signals.out_counts = counts;
    if (exchange->transport->on_device) {
        in_exchange_phase(exchange, run_on_device);
        return;
    }
    copy_out(exchange);
    LAUNCH(exchange->device, post_messages, &exchange->signals, exchange->peer_count);
    exchange->device->backend->wait();
    in_exchange_phase(exchange, send_by_host);
}

void exchange_finish(Exchange *exchange) {
    if (exchange_has_peers(exchange) && !exchange->transport->on_device)
        in_exchange_phase(exchange, receive_by_host);
}
