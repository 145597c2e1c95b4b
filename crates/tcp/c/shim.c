/* One lwIP connection at a time, with no IP layer under it and no timer beside it.
 *
 * lwIP finds its connections in global lists. Each call here puts just one into them, and empties
 * them again, so nothing is left between calls. The caller holds a lock. src/lwip.rs describes
 * each function. */

#include <stdlib.h>
#include <string.h>

#include "lwip/ip.h"
#include "lwip/priv/tcp_priv.h"

struct connection {
    /* NULL once lwIP has freed it. */
    struct tcp_pcb *pcb;
    /* The end of pcb->unacked, while that has any. lwIP would walk there for each segment. */
    struct tcp_seg *last_unacked;
    u8_t was_reset;
};

struct sinks {
    void *context;
    void (*segment)(void *context, const u8_t *bytes, size_t length);
    void (*data)(void *context, const u8_t *bytes, size_t length);
};

struct status {
    u32_t state;
    u32_t was_reset;
    u32_t expected;
    u32_t acknowledged;
    u32_t window_end;
};

static const struct sinks *sinks;
static u32_t first_number;
static struct netif interface;
static struct tcp_pcb_listen listener;

/* The caller has matched the addresses already, so all connections have the same two. */
static const ip_addr_t HERE = IPADDR4_INIT_BYTES(192, 0, 2, 1);
static const ip_addr_t THERE = IPADDR4_INIT_BYTES(192, 0, 2, 2);

/* What lwIP's TCP needs of the layers that are left out. */

struct ip_globals ip_data;
const ip_addr_t ip_addr_any = IPADDR4_INIT(IPADDR_ANY);

unsigned wiretoll_tcp_first_number(void) { return first_number; }
void tcp_timer_needed(void) {}
struct netif *ip4_route(const ip4_addr_t *to) { return &interface; }
struct netif *netif_get_by_index(u8_t index) { return &interface; }
u8_t ip4_addr_isbroadcast_u32(u32_t address, const struct netif *netif) { return 0; }

err_t ip4_output_if(struct pbuf *segment, const ip4_addr_t *from, const ip4_addr_t *to, u8_t ttl,
                    u8_t tos, u8_t protocol, struct netif *netif) {
    LWIP_ASSERT("a segment is written in one piece", segment->next == NULL);
    sinks->segment(sinks->context, segment->payload, segment->len);
    return ERR_OK;
}

/* lwIP's callbacks. */

static err_t on_data(void *connection, struct tcp_pcb *pcb, struct pbuf *data, err_t error) {
    for (struct pbuf *piece = data; piece != NULL; piece = piece->next) {
        sinks->data(sinks->context, piece->payload, piece->len);
    }
    if (data != NULL) {
        pbuf_free(data);
    }
    return ERR_OK;
}

static void on_freed(void *argument, err_t error) {
    struct connection *connection = argument;
    connection->pcb = NULL;
    connection->was_reset = error != ERR_CLSD;
}

static err_t on_accepted(void *connection, struct tcp_pcb *pcb, err_t error) { return ERR_OK; }

static void *must_have(void *memory) {
    if (memory == NULL) {
        abort();
    }
    return memory;
}

static void adopt(struct connection *connection, struct tcp_pcb *pcb) {
    connection->pcb = must_have(pcb);
    tcp_arg(pcb, connection);
    tcp_recv(pcb, on_data);
    tcp_err(pcb, on_freed);
    tcp_nagle_disable(pcb);
}

static void enter(struct tcp_pcb *pcb, const struct sinks *given) {
    sinks = given;
    if (pcb == NULL) {
        return;
    }
    pcb->next = NULL;
    if (pcb->state == TIME_WAIT) {
        tcp_tw_pcbs = pcb;
    } else {
        tcp_active_pcbs = pcb;
    }
    /* The caller decides when to send, when to resend and when to acknowledge. */
    pcb->cwnd = TCP_SND_BUF;
    pcb->dupacks = 0;
    tcp_clear_flags(pcb, TF_ACK_DELAY);
}

static void leave(void) {
    tcp_active_pcbs = NULL;
    tcp_tw_pcbs = NULL;
    tcp_listen_pcbs.pcbs = NULL;
    sinks = NULL;
}

static void input(const u8_t *bytes, u16_t length) {
    struct pbuf *segment = must_have(pbuf_alloc(PBUF_RAW, length, PBUF_RAM));
    memcpy(segment->payload, bytes, length);
    ip_data.current_netif = &interface;
    ip_data.current_input_netif = &interface;
    ip_data.current_iphdr_src = THERE;
    ip_data.current_iphdr_dest = HERE;
    tcp_input(segment, &interface);
}

/* Sends the one segment in pcb->unsent whatever the peer's window, and leaves it in no list. */
static void output_alone(struct tcp_pcb *pcb) {
    struct tcp_seg *unacked = pcb->unacked;
    tcpwnd_size_t window = pcb->snd_wnd;
    pcb->unacked = NULL;
    pcb->snd_wnd = TCP_SND_BUF;
    tcp_output(pcb);
    LWIP_ASSERT("the segment was sent", pcb->unsent == NULL);
    pcb->snd_wnd = window;
    pcb->unacked = unacked;
}

struct connection *wiretoll_tcp_connect(u16_t local_port, u16_t remote_port, u32_t number,
                                        const struct sinks *given) {
    struct connection *connection = must_have(calloc(1, sizeof *connection));
    enter(NULL, given);
    first_number = number;
    adopt(connection, tcp_new());
    connection->pcb->local_ip = HERE;
    connection->pcb->local_port = local_port;
    tcp_connect(connection->pcb, &THERE, remote_port, NULL);
    leave();
    return connection;
}

struct connection *wiretoll_tcp_answer(u16_t local_port, u32_t number, const u8_t *syn,
                                       u16_t length, const struct sinks *given) {
    struct connection *connection = must_have(calloc(1, sizeof *connection));
    enter(NULL, given);
    first_number = number;
    listener.state = LISTEN;
    listener.local_port = local_port;
    listener.accept = on_accepted;
    tcp_listen_pcbs.listen_pcbs = &listener;
    input(syn, length);
    if (tcp_active_pcbs != NULL) {
        adopt(connection, tcp_active_pcbs);
    }
    leave();
    return connection;
}

void wiretoll_tcp_refuse(const u8_t *bytes, u16_t length, const struct sinks *given) {
    enter(NULL, given);
    input(bytes, length);
    leave();
}

void wiretoll_tcp_input(struct connection *connection, const u8_t *bytes, u16_t length,
                        u32_t window, const struct sinks *given) {
    if (connection->pcb == NULL) {
        return;
    }
    enter(connection->pcb, given);
    /* lwIP insists on its own until the options are agreed. */
    if (connection->pcb->state >= ESTABLISHED) {
        connection->pcb->rcv_wnd = window;
    }
    input(bytes, length);
    leave();
}

void wiretoll_tcp_scale(struct connection *connection, u8_t shift) {
    struct tcp_pcb *pcb = connection->pcb;
    if (pcb == NULL) {
        return;
    }
    pcb->snd_scale = shift;
    /* lwIP counts the window of a SYN from one byte too early. */
    pcb->snd_wl2 = pcb->lastack;
}

void wiretoll_tcp_send(struct connection *connection, const u8_t *bytes, u16_t length, u8_t push,
                       u8_t finish, const struct sinks *given) {
    struct tcp_pcb *pcb = connection->pcb;
    if (pcb == NULL) {
        return;
    }
    enter(pcb, given);
    pcb->mss = TCP_MSS;
    pcb->snd_wnd_max = TCP_SND_BUF;
    if (length > 0) {
        tcp_write(pcb, bytes, length, TCP_WRITE_FLAG_COPY | (push ? 0 : TCP_WRITE_FLAG_MORE));
    }
    if (finish) {
        /* As the connection that is being read, it queues the FIN but does not send it yet. */
        tcp_input_pcb = pcb;
        tcp_shutdown(pcb, 0, 1);
        tcp_input_pcb = NULL;
    }
    struct tcp_seg *segment = must_have(pcb->unsent);
    output_alone(pcb);
    if (pcb->unacked == NULL) {
        pcb->unacked = segment;
    } else {
        connection->last_unacked->next = segment;
    }
    connection->last_unacked = segment;
    leave();
}

void wiretoll_tcp_resend(struct connection *connection, u32_t index, const struct sinks *given) {
    struct tcp_pcb *pcb = connection->pcb;
    struct tcp_seg *segment = pcb == NULL ? NULL : pcb->unacked;
    for (; segment != NULL && index > 0; index--) {
        segment = segment->next;
    }
    if (segment == NULL) {
        return;
    }
    enter(pcb, given);
    struct tcp_seg *next = segment->next;
    segment->next = NULL;
    pcb->unsent = segment;
    output_alone(pcb);
    segment->next = next;
    leave();
}

void wiretoll_tcp_acknowledge(struct connection *connection, u8_t as_probe,
                              const struct sinks *given) {
    if (connection->pcb == NULL) {
        return;
    }
    enter(connection->pcb, given);
    if (as_probe) {
        tcp_keepalive(connection->pcb);
    } else {
        tcp_send_empty_ack(connection->pcb);
    }
    leave();
}

void wiretoll_tcp_abandon(struct connection *connection, u8_t reset, const struct sinks *given) {
    if (connection->pcb == NULL) {
        return;
    }
    enter(connection->pcb, given);
    tcp_abandon(connection->pcb, reset);
    connection->pcb = NULL;
    connection->was_reset = 0;
    leave();
}

void wiretoll_tcp_free(struct connection *connection) { free(connection); }

struct status wiretoll_tcp_status(const struct connection *connection) {
    const struct tcp_pcb *pcb = connection->pcb;
    if (pcb == NULL) {
        return (struct status){.state = CLOSED, .was_reset = connection->was_reset};
    }
    return (struct status){
        .state = pcb->state,
        .expected = pcb->rcv_nxt,
        .acknowledged = pcb->lastack,
        .window_end = pcb->snd_wl2 + pcb->snd_wnd,
    };
}
