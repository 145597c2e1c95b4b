/* lwIP with nothing but its TCP, and without timers: the Rust side keeps the time. */
#pragma once

#define NO_SYS 1
#define LWIP_TIMERS 0
#define SYS_LIGHTWEIGHT_PROT 0
#define LWIP_NETCONN 0
#define LWIP_SOCKET 0
#define LWIP_STATS 0
#define LWIP_ARP 0
#define LWIP_ICMP 0
#define LWIP_UDP 0
#define IP_REASSEMBLY 0
#define IP_FRAG 0

/* No pools, so that connections share nothing and their number has no limit. */
#define MEM_LIBC_MALLOC 1
#define MEMP_MEM_MALLOC 1
#define MEM_ALIGNMENT 8

/* The Rust side writes the final header, with its checksum. */
#define CHECKSUM_GEN_TCP 0
#define CHECKSUM_CHECK_TCP 0

/* It also sizes each segment and both windows, so lwIP's own limits are out of the way. */
#define TCP_MSS 0x7fff
#define TCP_CALCULATE_EFF_SEND_MSS 0
#define TCP_OVERSIZE 0
#define LWIP_WND_SCALE 1
#define TCP_RCV_SCALE 14
#define TCP_WND 0x3fff0000
#define TCP_SND_BUF 0x3fff0000
#define TCP_SND_QUEUELEN 0xfff0

unsigned wiretoll_tcp_first_number(void);
#define LWIP_HOOK_TCP_ISN(local, local_port, remote, remote_port) wiretoll_tcp_first_number()
