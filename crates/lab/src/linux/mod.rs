//! Everything that only Linux has: namespaces, veth pairs and packet sockets.

mod filter;
mod netlink;
mod ring;
mod sys;
mod tap;

use std::fs;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use netlink::Netlink;
use netlink_packet_route::route::RouteMetric;
use rustix::thread::{CpuSet, UnshareFlags};
pub use sys::{end_with_parent, esp_in_udp, process_cpu_seconds, yield_to_all};
pub use tap::Tap;
use wiretoll_stacks::{Role, host_address};
use wiretoll_study::TcpChoice;

use crate::port::Port;

/// The interface's name inside an end's namespace.
const END_INTERFACE: &str = "eth0";
const CONGESTION_CONTROL: &str = "cubic";
const LOOPBACK_MTU: u32 = 65_536;
/// Without options.
const TCP_IP_HEADERS_LEN: u32 = 40;
const TIMER_SLACK_NANOS: u64 = 1000;

/// Root needs no user namespace. Anyone else becomes root of a new one, so that the ends, which
/// are started afterwards, keep their rights.
pub fn enter_rig_namespace() -> Result<()> {
    let user = rustix::process::geteuid();
    let group = rustix::process::getegid();
    if !user.is_root() || sys::unshare(UnshareFlags::NEWNET).is_err() {
        sys::unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNET)
            .context("namespaces are refused")?;
        become_root(user.as_raw(), group.as_raw()).context("user namespaces are restricted")?;
    }
    tune();
    Ok(())
}

fn become_root(user: u32, group: u32) -> std::io::Result<()> {
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("0 {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("0 {group} 1"))
}

pub fn enter_end_namespace() -> Result<()> {
    sys::unshare(UnshareFlags::NEWNET).context("network namespaces are refused")?;
    tune();
    Ok(())
}

/// These settings belong to the new namespace alone. Where `/proc/sys` is read-only the lab still
/// works, since the link passes only IPv4.
fn tune() {
    let settings = [
        ("ipv6/conf/all/disable_ipv6", "1"),
        ("ipv6/conf/default/disable_ipv6", "1"),
        // No trial may learn from the one before.
        ("ipv4/tcp_no_metrics_save", "1"),
        // A host with another default may forbid this, so `configure_tcp` sets it too.
        ("ipv4/tcp_congestion_control", CONGESTION_CONTROL),
        ("ipv4/tcp_tw_reuse", "1"),
    ];
    for (name, value) in settings {
        fs::write(format!("/proc/sys/net/{name}"), value).ok();
    }
}

/// Joins the rig to the namespace of the end that runs as process `pid`.
pub fn wire(role: Role, pid: u32) -> Result<Box<dyn Port>> {
    let mut netlink = Netlink::open()?;
    netlink
        .add_veth(role.name(), END_INTERFACE, role.mac(), pid)
        .context("veth interfaces are refused")?;
    let index = netlink.index(role.name())?;
    netlink.bring_up(index, ring::LARGEST_MTU)?;
    Ok(Box::new(ring::PacketPort::open(index).context("packet sockets are refused")?))
}

/// Makes the end's interface send what a real one would put on the wire, and nothing unasked.
pub fn configure_end(role: Role, mtu: u32, servers: u32) -> Result<()> {
    let mut netlink = Netlink::open()?;
    let index = netlink.index(END_INTERFACE)?;
    sys::disable_offloads(END_INTERFACE).context("offloads cannot be switched off")?;
    netlink.bring_up(index, mtu)?;
    netlink.bring_up(netlink.index("lo")?, LOOPBACK_MTU)?;
    let own = Role::ALL.map(|owner| (owner, owner.address()));
    let further_hosts = (1..servers).map(|host| (Role::Server, host_address(host)));
    for (owner, address) in own.into_iter().chain(further_hosts) {
        if owner == role {
            netlink.add_address(index, address)?;
        } else {
            netlink.add_neighbour(index, address, owner.mac())?;
        }
    }
    Ok(())
}

/// Sets these on the end's route, where they bind any program's connections. What the choice
/// leaves open is the kernel's default again.
pub fn configure_tcp(role: Role, choice: TcpChoice) -> Result<()> {
    let mut metrics = Vec::from_iter(choice.initial_window.map(RouteMetric::InitCwnd));
    if role == Role::Client {
        if let Some(mss) = choice.mss {
            // One bounds what it receives, and the other what it sends.
            metrics.extend([RouteMetric::Advmss(mss), RouteMetric::Mtu(mss + TCP_IP_HEADERS_LEN)]);
        }
        metrics.extend(choice.window.map(RouteMetric::Window));
    }
    let mut netlink = Netlink::open()?;
    let index = netlink.index(END_INTERFACE)?;
    let cubic = [RouteMetric::CcAlgo(CONGESTION_CONTROL.into())];
    if netlink.set_route(index, role.address(), [&metrics[..], &cubic].concat()).is_ok() {
        return Ok(());
    }
    // A kernel that was built without CUBIC keeps its own.
    netlink.set_route(index, role.address(), metrics).context("the route's TCP cannot be set")
}

/// For a connection inside a tunnel, whose route is not the end's own.
pub fn prefer_cubic(socket: &socket2::Socket) {
    socket.set_tcp_congestion(CONGESTION_CONTROL.as_bytes()).ok();
}

/// A daemon's CPU time with that of its living children, as pppd is xl2tpd's.
pub fn family_cpu_seconds(pid: u32) -> f64 {
    let children =
        fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    children.split_whitespace().flat_map(str::parse).chain([pid]).map(process_cpu_seconds).sum()
}

pub fn may_capture() -> std::io::Result<()> {
    socket2::Socket::new(socket2::Domain::PACKET, socket2::Type::DGRAM, None).map(drop)
}

/// By default a sleep may overrun by 50 µs.
pub fn sharpen_timers() {
    rustix::thread::set_current_timer_slack(std::num::NonZeroU64::new(TIMER_SLACK_NANOS)).ok();
}

/// Gives this process and its children empty folders in place of these.
pub fn hide_folders(folders: &[&str]) -> Result<()> {
    use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_change};
    sys::unshare(UnshareFlags::NEWNS).context("mount namespaces are refused")?;
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    for folder in folders.iter().filter(|folder| fs::exists(folder).unwrap_or(false)) {
        mount("tmpfs", *folder, "tmpfs", MountFlags::empty(), None)?;
    }
    Ok(())
}

/// Sleeps through changes to the routing table until `is_there`.
pub async fn await_route(is_there: impl Fn() -> bool) -> Result<()> {
    let changes = netlink::route_changes()?;
    while !is_there() {
        changes.recv(&mut [0]).await?;
    }
    Ok(())
}

/// The cores that this process was allowed when it started.
static ALLOWED: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let allowed = rustix::thread::sched_getaffinity(None).unwrap_or_default();
    (0..CpuSet::MAX_CPU).filter(|core| allowed.is_set(*core)).collect()
});

pub fn usable_cores() -> usize {
    ALLOWED.len()
}

/// Keeps this thread and its later children to so many cores, or frees it.
pub fn use_cores(count: Option<u32>) -> Result<()> {
    let mut cores = CpuSet::new();
    let most = count.map_or(usize::MAX, |count| count as usize);
    for core in ALLOWED.iter().take(most) {
        cores.set(*core);
    }
    let chosen = rustix::thread::sched_setaffinity(None, &cores);
    // A system that forbids the choice has left the thread free anyway.
    if count.is_some() {
        chosen.context("the cores cannot be chosen")?;
    }
    Ok(())
}
